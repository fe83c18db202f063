#include "binary/inlining.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/text.h"
#include "binary/dwarf_names.h"

struct named_scope {
    struct inlined_call call;
    Dwarf_Die entry;
};

static struct code_name name_callee(struct inlining *inlining, struct units *units, Dwarf_Die *call,
                                    bool is_fortran)
{
    Dwarf_Die origin = dwarf_names_origin(call);
    uint32_t number = map_intern(&inlining->name_numbers, 0, (uintptr_t)origin.addr,
                                 (uint32_t)inlining->names.count);
    if (number < inlining->names.count)
        return inlining->names.items[number];
    SCOPED_FREE char *function = dwarf_names_function(&origin, is_fortran);
    struct code_name name = {.function = arena_string(units->arena, function)};
    // A header's static function is one function, in however many units.
    if (!dwarf_names_is_unique(&origin)) {
        struct source_line place = dwarf_names_definition(units, &origin);
        name.distinction =
            place.file ? XXH3_64bits_withSeed(place.file, strlen(place.file), place.line) : 0;
        name.unit = place.file ? string_base_name(place.file) : NULL;
    }
    return *VECTOR_ADD(&inlining->names) = name;
}

const struct inlined_call *inlining_find(struct inlining *inlining, struct units *units,
                                         uint64_t address, bool is_fortran)
{
    const struct inlined_call *innermost = NULL, **link = &innermost;
    for (const struct scope *scope = scopes_find(&inlining->scopes, units, address);
         scope && scope->parent; scope = scope->parent) {
        uint32_t number = map_intern(&inlining->call_numbers, 0, (uintptr_t)scope,
                                     (uint32_t)inlining->calls.count);
        if (number < inlining->calls.count) {
            *link = inlining->calls.items[number];
            break;
        }
        struct named_scope *named = arena_alloc(&inlining->scopes.arena, sizeof *named);
        named->entry = scope->entry;
        named->call.depth = scope->depth;
        named->call.callee = name_callee(inlining, units, &named->entry, is_fortran);
        *link = *VECTOR_ADD(&inlining->calls) = &named->call;
        link = &named->call.outer;
    }
    return innermost;
}

bool inlining_name_compiled(struct inlining *inlining, struct units *units, uint64_t address,
                            bool is_fortran, struct code_name *name)
{
    const struct scope *scope = scopes_find(&inlining->scopes, units, address);
    while (scope && scope->parent)
        scope = scope->parent;
    Dwarf_Die entry = scope ? scope->entry : (Dwarf_Die){0};
    if (!scope || !dwarf_hasattr(&entry, DW_AT_abstract_origin))
        return false;
    *name = name_callee(inlining, units, &entry, is_fortran);
    return true;
}

struct source_line inlining_call_line(struct units *units, const struct inlined_call *call)
{
    Dwarf_Die entry = ((const struct named_scope *)call)->entry;
    return dwarf_names_call(units, &entry);
}

struct source_line inlining_callee_line(struct units *units, const struct inlined_call *call)
{
    Dwarf_Die entry = ((const struct named_scope *)call)->entry;
    return dwarf_names_definition(units, &entry);
}

void inlining_drop(struct inlining *inlining)
{
    scopes_drop(&inlining->scopes);
    map_drop(&inlining->call_numbers);
    map_drop(&inlining->name_numbers);
    VECTOR_FREE(&inlining->calls);
    VECTOR_FREE(&inlining->names);
}
