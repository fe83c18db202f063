#include "binary/outlined.h"

#include "base/text.h"
#include "binary/names.h"

static bool is_made_by_compiler(const struct symbol *symbol)
{
    size_t unused;
    return name_is_outlined(symbol->name, strlen(symbol->name), &unused) ||
           string_starts_with(symbol->name, ".omp") || string_starts_with(symbol->name, "__clang_");
}

// Whether its code has that address, or the distance to it, as an operand could.
static bool mentions(const struct code_module *code, const struct symbol *symbol, uint64_t address)
{
    struct cursor bytes = code_module_code(code, symbol->start);
    uint32_t word = 0;
    for (uint64_t read = 1; read <= symbol->size && !bytes.failed; read++) {
        word = word >> 8 | (uint32_t)cursor_byte(&bytes) << 24;
        if (read >= 4 && (word == address || word == (uint32_t)(address - symbol->start - read)))
            return true;
    }
    return false;
}

// The bodies come soon after their function, which hands their addresses to the runtime. That of a
// construct inside another comes first, and only the outer one's is handed on by the function.
const struct symbol *outlined_holder(const struct symbols *symbols, const struct code_module *code,
                                     const struct symbol *body)
{
    enum {
        MAX_NESTING = 8,
        MAX_DISTANCE = 64
    };
    const struct symbol *first = symbols->list.items, *end = first + symbols->list.count;
    for (const struct symbol *wanted = body;
         wanted < end && wanted - body < MAX_NESTING && is_made_by_compiler(wanted); wanted++)
        for (const struct symbol *at = body; at > first && body - at < MAX_DISTANCE;)
            if (!is_made_by_compiler(--at) && mentions(code, at, wanted->start))
                return at;
    while (body > first && is_made_by_compiler(body))
        body--;
    return body;
}
