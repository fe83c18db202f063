#include "binary/symbols.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"
#include "binary/go_table.h"
#include "binary/instruction_set.h"
#include "binary/names.h"

static bool names_code(const struct elf_file *file, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    // Assembly often leaves the type out. So do markers, which tools start with '.' or '$'.
    GElf_Shdr section;
    return *name != '.' && *name != '$' &&
           gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
           section.sh_flags & SHF_EXECINSTR && symbol->st_value - section.sh_addr < section.sh_size;
}

static bool add_go_functions(struct symbols *symbols, const struct elf_file *file)
{
    struct go_table table = go_table_open(file);
    struct go_function function;
    for (uint64_t i = 0; i < table.count; i++)
        if (go_table_function(&table, i, &function))
            *VECTOR_ADD(&symbols->list) = (struct symbol){.start = function.start,
                                                          .size = function.end - function.start,
                                                          .name = function.name,
                                                          .binding = STB_GLOBAL};
    return table.count;
}

bool symbols_add(struct symbols *symbols, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Scn *table = elf_file_next_section(file, NULL, SHT_SYMTAB, &header);
    symbols->complete |= table != NULL;
    if (!table)
        table = elf_file_next_section(file, NULL, SHT_DYNSYM, &header);
    Elf_Data *data = elf_getdata(table, NULL);
    uint32_t scope = 0;
    const char *unit = NULL;
    uint64_t mode_bits = instruction_set_of(file)->mode_bits;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name)
            continue;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            scope = *name ? (uint32_t)i : 0; // hidden symbols follow a file with no name
            unit = *name ? name : NULL;
            symbols->saw_fortran |= name_source_language(name) >= SOURCE_FORTRAN;
        } else if (names_code(file, &symbol, name)) {
            bool is_private = GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
                              GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
            *VECTOR_ADD(&symbols->list) = (struct symbol){.start = symbol.st_value & ~mode_bits,
                                                          .size = symbol.st_size,
                                                          .name = name,
                                                          .scope = is_private ? scope : 0,
                                                          .unit = is_private ? unit : NULL,
                                                          .binding = GELF_ST_BIND(symbol.st_info)};
        }
    }
    return add_go_functions(symbols, file) || data != NULL;
}

// Of several names, the one that people know is the least decorated: `read`, not `__GI___read`.
static uint64_t obscurity(const struct symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    bool is_obsolete = version && version[1] != '@';
    bool is_internal_alias = string_starts_with(symbol->name, "__GI_"); // glibc's
    return (uint64_t)!symbol->size << 40 | (uint64_t)is_internal_alias << 38 |
           (uint64_t)(symbol->binding == STB_LOCAL) << 36 |
           (uint64_t)MIN(strspn(symbol->name, "_"), 7) << 32 | (uint64_t)is_obsolete << 28 |
           strcspn(symbol->name, "@");
}

static int by_address_then_name(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    int order = COMPARE(obscurity(a), obscurity(b));
    return order ? order : strcmp(a->name, b->name);
}

void symbols_finish(struct symbols *symbols)
{
    VECTOR_SORT(&symbols->list, by_address_then_name);
    size_t kept = 0;
    uint64_t covered_to = 0;
    VECTOR_EACH(symbol, &symbols->list) {
        bool is_alias = kept && symbol->start == symbols->list.items[kept - 1].start;
        bool is_inside = symbol->start < covered_to && symbol->start + symbol->size <= covered_to;
        if (is_alias)
            *VECTOR_ADD(&symbols->aliases) = *symbol;
        if (is_alias || is_inside)
            continue;
        covered_to = symbol->start + symbol->size;
        symbols->list.items[kept++] = *symbol;
    }
    symbols->list.count = kept;
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *start,
                                  uint64_t *end, const struct symbol **label)
{
    size_t rank = VECTOR_RANK(&symbols->list, start, address);
    const struct symbol *before = rank ? &symbols->list.items[rank - 1] : NULL;
    *label = NULL;
    if (before && address - before->start < before->size)
        return before;
    if (before && before->start + before->size >= *start) {
        *start = before->start + before->size;
        *label = before->size ? NULL : before;
    }
    if (symbols->list.items && rank < symbols->list.count)
        *end = MIN(*end, symbols->list.items[rank].start);
    return NULL;
}

static void add_name(struct symbols *symbols, const struct symbol *symbol, size_t index)
{
    map_intern(&symbols->by_name, symbol->scope,
               XXH3_64bits(symbol->name, strcspn(symbol->name, "@")), (uint32_t)index);
}

const struct symbol *symbols_named(struct symbols *symbols, const char *name, size_t length,
                                   uint32_t scope)
{
    if (!symbols->by_name.count) {
        map_reserve(&symbols->by_name, symbols->list.count + symbols->aliases.count);
        VECTOR_EACH(symbol, &symbols->list)
            add_name(symbols, symbol, (size_t)(symbol - symbols->list.items));
        VECTOR_EACH(alias, &symbols->aliases)
            add_name(symbols, alias, VECTOR_RANK(&symbols->list, start, alias->start) - 1);
    }
    uint32_t index = map_find(&symbols->by_name, scope, XXH3_64bits(name, length));
    return index == NONE ? NULL : &symbols->list.items[index];
}

const struct symbol *symbols_origin(struct symbols *symbols, const struct symbol *clone,
                                    size_t length)
{
    // A clone is always private to its file, though its origin need not be.
    const struct symbol *origin = symbols_named(symbols, clone->name, length, clone->scope);
    if (!origin)
        origin = symbols_named(symbols, clone->name, length, 0);
    return origin ? origin : clone;
}

void symbols_drop(struct symbols *symbols)
{
    VECTOR_FREE(&symbols->list);
    VECTOR_FREE(&symbols->aliases);
    map_drop(&symbols->by_name);
    map_drop(&symbols->cold_parts);
}

const struct symbol *symbols_cold_part(struct symbols *symbols, const struct symbol *function)
{
    static const char suffix[] = ".cold";
    if (!symbols->knows_cold_parts) {
        symbols->knows_cold_parts = true;
        VECTOR_EACH(part, &symbols->list) {
            const char *found = strstr(part->name, suffix);
            size_t length = found ? (size_t)(found - part->name) : 0;
            const struct symbol *origin =
                found ? symbols_named(symbols, part->name, length, part->scope) : NULL;
            if (found && !origin)
                origin = symbols_named(symbols, part->name, length, 0);
            if (origin)
                map_intern(&symbols->cold_parts, 0, origin->start,
                           (uint32_t)(part - symbols->list.items));
        }
    }
    uint32_t index = map_find(&symbols->cold_parts, 0, function->start);
    return index == NONE ? NULL : &symbols->list.items[index];
}

void symbols_prepare(struct symbols *symbols)
{
    symbols_named(symbols, "", 0, 0);
    symbols_cold_part(symbols, &(struct symbol){0});
}
