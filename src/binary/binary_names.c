// The name of the function that holds an address.
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "binary/binary_state.h"
#include "binary/dwarf_names.h"
#include "binary/names.h"
#include "binary/outlined.h"

static const char *demangle(struct binary *binary, const char *symbol, size_t length,
                            const char *suffix)
{
    SCOPED_FREE char *name = name_demangle(symbol, length, binary->is_fortran);
    return arena_format(binary->arena, "%s%s", name, suffix);
}

static uint64_t distinction_of(const struct symbol *symbol, size_t length, bool is_clone)
{
    if (name_is_unique(symbol->name))
        return 0;
    // C++ has several symbols for one constructor, which must stay one function.
    size_t start =
        string_starts_with(symbol->name, "_Z") ? name_source_length(symbol->name, length) : 0;
    // `strip -g` takes the names of source files away, and then only addresses tell statics apart.
    uint64_t scope =
        !symbol->scope && symbol->binding == STB_LOCAL && !is_clone ? symbol->start : symbol->scope;
    return XXH3_64bits(symbol->name + start, length - start) + scope;
}

// With DWARF, Fortran's main program has the name in its source, and a lambda of Clang's its line.
static const char *name_plain_function(struct binary *binary, const struct symbol *symbol,
                                       size_t length)
{
    const char *name = demangle(binary, symbol->name, length, "");
    SCOPED_FREE char *better = NULL;
    if (strcmp(name, "MAIN__") == 0) {
        const struct scope *scope = binary_scope(binary, symbol->start);
        while (scope && scope->parent)
            scope = scope->parent;
        Dwarf_Die program = scope ? scope->entry : (Dwarf_Die){0};
        better = scope ? dwarf_names_function(&program, true) : NULL;
    } else if (strstr(name, "$_") && strstr(name, "::operator()")) {
        better = name_lambda_by_line(name, binary_entry_line(binary, symbol->start).line);
    }
    return better ? arena_string(binary->arena, better) : name;
}

// The body of an OpenMP construct is named after the function that holds it, and its own line.
static const char *name_function(struct binary *binary, const struct symbol *symbol, size_t length)
{
    length = name_source_length(symbol->name, length);
    size_t holder_length;
    if (!name_is_outlined(symbol->name, length, &holder_length))
        return name_plain_function(binary, symbol, length);
    uint32_t line = binary_entry_line(binary, symbol->start).line;
    SCOPED_FREE char *suffix =
        line ? string_format(" [omp:%" PRIu32 "]", line) : string_copy(" [omp]");
    if (holder_length)
        return demangle(binary, symbol->name, holder_length, suffix);
    const struct symbol *holder = outlined_holder(&binary->symbols, &binary->file.code, symbol);
    bool is_clone;
    return demangle(binary, holder->name, name_origin_length(holder->name, &is_clone), suffix);
}

static struct code_name name_symbol(struct binary *binary, const struct symbol *symbol)
{
    if (symbol == binary->last_symbol)
        return binary->last_name;
    binary->last_symbol = symbol;
    bool is_clone, is_orphan = false;
    size_t length = name_origin_length(symbol->name, &is_clone);
    if (is_clone) {
        symbol = symbols_origin(&binary->symbols, symbol, length);
        length = name_origin_length(symbol->name, &is_orphan);
    }
    return binary->last_name = (struct code_name){
               .function = name_function(binary, symbol, length),
               .unit = symbol->unit ? arena_string(binary->arena, string_base_name(symbol->unit))
                                    : NULL,
               .distinction = distinction_of(symbol, length, is_orphan),
               .entry = symbol->start,
               .is_clone = is_clone};
}

static struct code_name name_stub(struct binary *binary, const struct plt_stub *stub)
{
    const char *target = stub->target;
    if (stub->resolver) {
        uint64_t start = 0, end = 0;
        const struct symbol *label;
        const struct symbol *resolver =
            symbols_find(&binary->symbols, stub->resolver, &start, &end, &label);
        target = resolver ? resolver->name : NULL;
    }
    return (struct code_name){
        .function =
            target && *target ? demangle(binary, target, strcspn(target, "@"), "@plt") : "<plt>",
        .entry = stub->start};
}

struct code_name binary_name(struct binary *binary, uint64_t address)
{
    struct holder holder = binary_find_holder(binary, address);
    if (holder.stub || holder.symbol)
        return holder.stub ? name_stub(binary, holder.stub) : name_symbol(binary, holder.symbol);
    return (struct code_name){
        .function = arena_format(binary->arena, "%s+0x%" PRIx64, binary->name, holder.piece.start),
        .entry = holder.piece.start};
}
