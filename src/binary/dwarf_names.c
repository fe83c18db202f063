#include "binary/dwarf_names.h"

#include <dwarf.h>

#include "base/text.h"
#include "binary/names.h"

enum {
    MAX_REFERENCES = 16,
    MAX_NESTING = 32
};

static bool follow(Dwarf_Die *entry, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(entry, reference, &attribute), &target))
        return false;
    *entry = target;
    return true;
}

Dwarf_Die dwarf_names_origin(Dwarf_Die *function)
{
    Dwarf_Die origin = *function;
    for (int i = 0; i < MAX_REFERENCES && follow(&origin, DW_AT_abstract_origin); i++)
        ;
    return origin;
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *function)
{
    const char *name = string_of(function, DW_AT_linkage_name);
    return name ? name : string_of(function, DW_AT_MIPS_linkage_name);
}

// C's linkage names are the assembler's aliases, such as "__GI___libc_read".
static const char *mangled_name(Dwarf_Die *function)
{
    const char *name = linkage_name(function);
    return name && (string_starts_with(name, "_Z") || string_starts_with(name, "_R") ||
                    strstr(name, "_MOD_"))
               ? name
               : NULL;
}

static bool is_c(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool dwarf_names_is_unique(Dwarf_Die *function)
{
    const char *name = mangled_name(function);
    return name ? name_is_unique(name) : dwarf_hasattr_integrate(function, DW_AT_external);
}

// Entries do not know their parents, but lie in the file between them and their next siblings.
static size_t find_ancestors(Dwarf_Die *entry, Dwarf_Die ancestors[MAX_NESTING])
{
    Dwarf_Die at, next;
    size_t count = 0;
    if (!dwarf_diecu(entry, &at, NULL, NULL))
        return 0;
    while (count < MAX_NESTING && dwarf_child(&at, &at) == 0) {
        while (dwarf_siblingof(&at, &next) == 0 && next.addr <= entry->addr)
            at = next;
        if (at.addr == entry->addr)
            break;
        ancestors[count++] = at;
    }
    return count;
}

static bool is_type(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool add_mangled(struct text *out, Dwarf_Die *function, bool is_fortran)
{
    const char *mangled = mangled_name(function);
    if (!mangled)
        return false;
    SCOPED_FREE char *name = name_demangle(mangled, strlen(mangled), is_fortran);
    int line = 0;
    SCOPED_FREE char *lambda = strstr(mangled, "$_") && !dwarf_decl_line(function, &line)
                                   ? name_lambda_by_line(name, (unsigned)line)
                                   : NULL;
    text_truncate(out, 0);
    text_add(out, lambda ? lambda : name);
    return true;
}

static bool is_lambda(Dwarf_Die *type, const char *member)
{
    const char *name = dwarf_diename(type);
    return is_type(dwarf_tag(type)) && (!name || string_starts_with(name, "<lambda")) &&
           string_starts_with(member, "operator()");
}

static void add_enclosing(struct text *out, Dwarf_Die *entry, bool is_fortran)
{
    int tag = dwarf_tag(entry);
    const char *name = dwarf_diename(entry);
    if (tag == DW_TAG_lexical_block)
        return;
    if (tag != DW_TAG_subprogram || !add_mangled(out, entry, is_fortran))
        text_add(out, name                      ? name
                      : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                                : "{unnamed type}");
    text_add(out, "::");
}

char *dwarf_names_function(Dwarf_Die *function, bool is_fortran)
{
    SCOPED(text) out = {0};
    if (add_mangled(&out, function, is_fortran))
        return text_take(&out);
    const char *name = dwarf_diename(function);
    if (!name)
        name = "{unnamed function}";
    Dwarf_Die declaration = dwarf_names_origin(function), ancestors[MAX_NESTING];
    follow(&declaration, DW_AT_specification);
    size_t count = is_c(&declaration) ? 0 : find_ancestors(&declaration, ancestors);
    bool in_lambda = count && is_lambda(&ancestors[count - 1], name);
    for (size_t i = 0; i + in_lambda < count; i++)
        add_enclosing(&out, &ancestors[i], is_fortran);
    int line = 0;
    if (in_lambda && dwarf_decl_line(&declaration, &line))
        dwarf_decl_line(&ancestors[count - 1], &line);
    if (in_lambda)
        text_format(&out, "{lambda:%d}", line);
    else
        text_add(&out, name);
    return text_take(&out);
}

static struct source_line place_of(struct units *units, Dwarf_Attribute *file,
                                   Dwarf_Attribute *line)
{
    Dwarf_Word index, number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    // The attribute may have come from another unit than the entry, with another list of files.
    if (dwarf_formudata(file, &index) || dwarf_formudata(line, &number) || !number ||
        !dwarf_cu_die(file->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL))
        return (struct source_line){0};
    const char *path = units_path(units, &unit, dwarf_filesrc(files, index, NULL, NULL));
    return (struct source_line){path, path ? (uint32_t)number : 0};
}

struct source_line dwarf_names_definition(struct units *units, Dwarf_Die *function)
{
    Dwarf_Attribute file, line;
    return place_of(units, dwarf_attr_integrate(function, DW_AT_decl_file, &file),
                    dwarf_attr_integrate(function, DW_AT_decl_line, &line));
}

struct source_line dwarf_names_call(struct units *units, Dwarf_Die *inlined)
{
    Dwarf_Attribute file, line;
    return place_of(units, dwarf_attr(inlined, DW_AT_call_file, &file),
                    dwarf_attr(inlined, DW_AT_call_line, &line));
}
