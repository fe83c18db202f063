#include "binary/kallsyms.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/fixed_text.h"
#include "base/sys.h"
#include "base/text.h"

#define KALLSYMS "/proc/kallsyms"

enum {
    MAX_FUNCTION = 256 * 1024 // past that, an address is in code that has no symbol
};

bool kallsyms_has_addresses(void)
{
    // Older kernels begin with the variables of each processor, of which only the first are at 0.
    char text[SYS_LEAST_PAGE];
    sys_read_text(KALLSYMS, text, sizeof text);
    for (const char *line = text; (line = strchr(line, '\n'));) {
        line++;
        if (fixed_text_parse(&line, 16))
            return true;
    }
    return false;
}

// Of the names of one address, the one with the fewest leading underscores is the best known.
static int by_start_then_name(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;
    int order = COMPARE(a->start, b->start);
    order = order ? order : COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    return order ? order : strcmp(a->name, b->name);
}

void kernel_symbols_sort(struct kernel_symbols *symbols)
{
    VECTOR_SORT(&symbols->list, by_start_then_name);
}

void kallsyms_read(struct kernel_symbols *symbols, uint64_t highest, struct arena *arena)
{
    FILE *file = fopen(KALLSYMS, "re");
    SCOPED_FREE char *line = NULL;
    size_t capacity = 0;
    // The kernel's own come first and in order, and making the rest is most of the cost.
    for (bool is_past = false; file && !is_past && getline(&line, &capacity, file) > 0;) {
        const char *at = line;
        uint64_t start = fixed_text_parse(&at, 16);
        if (!start || strlen(at) < 3 || !strchr("tTwW", at[1]))
            continue;
        const char *name = at + 3;
        is_past = start > highest && !strchr(name, '[') && symbols->list.count;
        // What follows a dot tells a clone, which counts as its function.
        *VECTOR_ADD(&symbols->list) = (struct kernel_symbol){
            start, start + MAX_FUNCTION, arena_copy(arena, name, strcspn(name + 1, ".\t\n") + 1)};
    }
    if (file)
        fclose(file);
    kernel_symbols_sort(symbols);
    for (size_t i = 1; i < symbols->list.count; i++) {
        struct kernel_symbol *symbol = &symbols->list.items[i - 1];
        symbol->end = MIN(symbol->end, symbol[1].start);
    }
}

const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
                                                uint64_t address)
{
    size_t rank = VECTOR_RANK(&symbols->list, start, address);
    return rank && address < symbols->list.items[rank - 1].end ? &symbols->list.items[rank - 1]
                                                               : NULL;
}

void kernel_symbols_drop(struct kernel_symbols *symbols)
{
    VECTOR_FREE(&symbols->list);
}
