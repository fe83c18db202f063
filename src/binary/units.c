#include "binary/units.h"

#include <dwarf.h>

#include "base/text.h"

// Each unit that compiled an inline function may claim its address, but the code that the linker
// kept is the first one's. So that comes last, where a search finds it.
static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit.addr, a->unit.addr);
}

static bool has_code_at_zero(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR && !header.sh_addr)
            return true;
    return false;
}

static void add_ranges(struct units *units, Dwarf_Die *unit, Dwarf_Die *entry)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
        if (start >= units->lowest && start < end)
            *VECTOR_ADD(&units->ranges) = (struct unit_range){start, end, *unit};
    units->file.is_damaged |= next < 0;
}

// NVIDIA's compiler gives a unit no ranges of its own.
static void add_functions(struct units *units, Dwarf_Die *unit)
{
    VECTOR(Dwarf_Die) parents = {0};
    *VECTOR_ADD(&parents) = *unit;
    while (parents.count) {
        Dwarf_Die entry = parents.items[--parents.count];
        for (int result = dwarf_child(&entry, &entry); !result;
             result = dwarf_siblingof(&entry, &entry)) {
            if (dwarf_tag(&entry) == DW_TAG_subprogram)
                add_ranges(units, unit, &entry);
            else if (dwarf_tag(&entry) == DW_TAG_namespace)
                *VECTOR_ADD(&parents) = entry;
        }
    }
    VECTOR_FREE(&parents);
}

void units_open(struct units *units, const struct elf_file *file, const struct units *original,
                struct arena *arena)
{
    *units = (struct units){.arena = arena};
    if (original)
        dwarf_file_borrow(&units->file, file, &original->file);
    else if (file->elf)
        dwarf_file_open(&units->file, file);
    Dwarf *dwarf = units->file.dwarf;
    if (!dwarf)
        return;
    // The linker moves what it discards to 0 or 1, but a linker script can put real code there.
    units->lowest = has_code_at_zero(file) ? 0 : 2;
    GElf_Ehdr header;
    bool is_for_gpu = gelf_getehdr(file->elf, &header) && header.e_machine == EM_CUDA;
    Dwarf_Die unit;
    int result;
    for (Dwarf_CU *cu = NULL;
         !(result = dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL));) {
        if (unit.addr)
            is_for_gpu ? add_functions(units, &unit) : add_ranges(units, &unit, &unit);
        units->file.is_damaged |= !unit.addr || dwarf_tag(&unit) == DW_TAG_invalid;
    }
    units->file.is_damaged |= result < 0 && elf_file_has_section(file, ".debug_info");
    VECTOR_SORT(&units->ranges, by_start);
}

Dwarf_Die *units_find(const struct units *units, uint64_t address)
{
    size_t rank = VECTOR_RANK(&units->ranges, start, address);
    return rank && address < units->ranges.items[rank - 1].end ? &units->ranges.items[rank - 1].unit
                                                               : NULL;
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

const char *units_path(struct units *units, Dwarf_Die *unit, const char *name)
{
    if (!name)
        return NULL;
    uint32_t number =
        map_intern(&units->path_numbers, 0, (uintptr_t)name, (uint32_t)units->paths.count);
    if (number == units->paths.count) {
        Dwarf_Attribute attribute;
        const char *directory =
            dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
        SCOPED(text) path = {0};
        // Distributions build with a relative directory, which libdw may have put in front already.
        if (*name != '/' && directory &&
            (*directory == '/' || !string_starts_with(name, directory)))
            add_normalised(&path, directory);
        add_normalised(&path, name);
        *VECTOR_ADD(&units->paths) = arena_string(units->arena, text_string(&path));
    }
    return units->paths.items[number];
}

void units_drop(struct units *units)
{
    dwarf_file_drop(&units->file);
    VECTOR_FREE(&units->ranges);
    VECTOR_FREE(&units->paths);
    map_drop(&units->path_numbers);
}
