#include "binary/line_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct line_table {
    Dwarf *dwarf;
    VECTOR(struct unit_range) ranges; // our own index, since Clang writes no .debug_aranges
    struct map path_numbers;          // by the address of libdw's string
    VECTOR(const char *) paths;
};

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

static bool has_code_at_zero(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR && !header.sh_addr)
            return true;
    return false;
}

struct line_table *line_table_open(const struct elf_file *file)
{
    Dwarf *dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    struct line_table *table = NEW(struct line_table);
    table->dwarf = dwarf;
    // The linker moves what it discards to 0 or 1, but a linker script can put real code there.
    Dwarf_Addr lowest = has_code_at_zero(file) ? 0 : 2;
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0;
             unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            if (start >= lowest && start < end)
                *VECTOR_ADD(&table->ranges) = (struct unit_range){start, end, unit};
    }
    VECTOR_SORT(&table->ranges, by_start);
    return table;
}

// Drops "." and "name/..", so that one file has one name.
static void add_normalised(struct text *result, const char *path)
{
    if (*path == '/')
        text_add_char(result, '/');
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        const char *last = string_base_name(text_string(result));
        if (length == 2 && !memcmp(path, "..", 2) && *last && strcmp(last, "..") != 0) {
            size_t kept = (size_t)(last - result->chars);
            text_truncate(result, kept > 1 ? kept - 1 : kept);
        } else if (length != 1 || *path != '.') {
            text_add(result, *last ? "/" : "");
            text_append(result, path, length);
        }
    }
}

static const char *full_path(struct line_table *table, Dwarf_Die *unit, const char *name,
                             struct arena *arena)
{
    uint32_t number =
        map_intern(&table->path_numbers, 0, (uintptr_t)name, (uint32_t)table->paths.count);
    if (number == table->paths.count) {
        Dwarf_Attribute attribute;
        const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
        SCOPED(text) path = {0};
        // Distributions build with a relative directory, which libdw may have put in front already.
        if (*name != '/' && directory &&
            (*directory == '/' || !string_starts_with(name, directory)))
            add_normalised(&path, directory);
        add_normalised(&path, name);
        *VECTOR_ADD(&table->paths) = arena_string(arena, text_string(&path));
    }
    return table->paths.items[number];
}

// How many rows lie before `address`.
static size_t rows_before(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr found = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &found);
        if (found < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool ends_sequence(Dwarf_Lines *rows, size_t index)
{
    bool ends = true;
    dwarf_lineendsequence(dwarf_onesrcline(rows, index), &ends);
    return ends;
}

struct source_line line_table_find(struct line_table *table, uint64_t link_address, bool first,
                                   struct arena *arena)
{
    size_t rank = VECTOR_RANK(&table->ranges, start, link_address), count;
    struct unit_range *range = rank ? &table->ranges.items[rank - 1] : NULL;
    Dwarf_Lines *rows;
    if (!range || link_address >= range->end || dwarf_getsrclines(&range->unit, &rows, &count))
        return (struct source_line){0};
    size_t end = rows_before(rows, count, link_address + 1), index = end - 1;
    for (size_t earlier = first ? rows_before(rows, count, link_address) : end; earlier < end;
         earlier++) {
        if (!ends_sequence(rows, earlier)) {
            index = earlier;
            break;
        }
    }
    if (!end || ends_sequence(rows, index))
        return (struct source_line){0};
    Dwarf_Line *row = dwarf_onesrcline(rows, index);
    const char *name = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    dwarf_lineno(row, &line);
    if (!name || line <= 0)
        return (struct source_line){0};
    return (struct source_line){full_path(table, &range->unit, name, arena), (uint32_t)line};
}

void line_table_close(struct line_table *table)
{
    if (!table)
        return;
    dwarf_end(table->dwarf);
    VECTOR_FREE(&table->ranges);
    VECTOR_FREE(&table->paths);
    map_drop(&table->path_numbers);
    free(table);
}
