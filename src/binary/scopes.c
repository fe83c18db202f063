#include "binary/scopes.h"

#include <dwarf.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 1024
};

struct function_range {
    uint64_t start, end;
    Dwarf_Die function;
};

struct unit_functions {
    Dwarf_Die root;
    bool is_thorough; // those nested in other functions are there too
    VECTOR(struct function_range) ranges;
};

// Once flattened, it reaches to the start of the next.
struct stretch {
    uint64_t start, end;
    const struct scope *scope;
};

struct function_scopes {
    VECTOR(struct stretch) stretches;
};

// Visits the descendants of an entry in pre-order, without recursion.
struct walk {
    Dwarf_Die path[MAX_DEPTH];
    size_t depth; // of `path`, whose last is the current entry
    bool failed;
};

// Moves to the first child if `descends`, else past all children. NULL at the end.
static Dwarf_Die *walk_next(struct walk *walk, bool descends)
{
    Dwarf_Die *entry = &walk->path[walk->depth - 1];
    int result = descends && walk->depth < MAX_DEPTH ? dwarf_child(entry, entry + 1) : 1;
    if (result == 0)
        return &walk->path[walk->depth++];
    for (; result > 0 && walk->depth > 1; walk->depth--, entry--)
        if ((result = dwarf_siblingof(entry, entry)) == 0)
            return entry;
    walk->failed = result < 0;
    return NULL;
}

static bool may_hold_functions(int tag, bool is_thorough)
{
    if (tag == DW_TAG_namespace || tag == DW_TAG_module)
        return true;
    return is_thorough && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                           tag == DW_TAG_inlined_subroutine || tag == DW_TAG_structure_type ||
                           tag == DW_TAG_class_type || tag == DW_TAG_union_type);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct function_range *)a)->start,
                   ((const struct function_range *)b)->start);
}

static void list_functions(struct scopes *scopes, struct unit_functions *unit, uint64_t lowest)
{
    SCOPED_FREE struct walk *walk = NEW(struct walk);
    walk->path[walk->depth++] = unit->root;
    unit->ranges.count = 0;
    bool descends = true;
    for (Dwarf_Die *entry; (entry = walk_next(walk, descends));) {
        int tag = dwarf_tag(entry);
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; tag == DW_TAG_subprogram &&
                                 (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
            if (start >= lowest && start < end)
                *VECTOR_ADD(&unit->ranges) = (struct function_range){start, end, *entry};
        descends = may_hold_functions(tag, unit->is_thorough);
    }
    scopes->is_damaged |= walk->failed;
    VECTOR_SORT(&unit->ranges, by_start);
}

static struct unit_functions *open_unit(struct scopes *scopes, Dwarf_Die *root, uint64_t lowest)
{
    uint32_t number =
        map_intern(&scopes->unit_numbers, 0, (uintptr_t)root->addr, (uint32_t)scopes->units.count);
    if (number < scopes->units.count)
        return &scopes->units.items[number];
    struct unit_functions *unit = VECTOR_ADD(&scopes->units);
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    scopes->lacks_split_unit |= type == DW_UT_skeleton && !split.addr;
    unit->root = type == DW_UT_skeleton && split.addr ? split : *root;
    list_functions(scopes, unit, lowest);
    return unit;
}

static Dwarf_Die *find_function(struct scopes *scopes, const struct units *units, uint64_t address)
{
    Dwarf_Die *root = units_find(units, address);
    for (struct unit_functions *unit = root ? open_unit(scopes, root, units->lowest) : NULL;
         unit;) {
        size_t rank = VECTOR_RANK(&unit->ranges, start, address);
        if (rank && address < unit->ranges.items[rank - 1].end)
            return &unit->ranges.items[rank - 1].function;
        if (unit->is_thorough)
            break;
        unit->is_thorough = true; // few functions are nested, and the search for them is long
        list_functions(scopes, unit, units->lowest);
    }
    return NULL;
}

static const struct scope *add_scope(struct scopes *scopes, struct function_scopes *ranges,
                                     const struct scope *parent, Dwarf_Die *entry)
{
    struct scope *scope = arena_alloc(&scopes->arena, sizeof *scope);
    *scope = (struct scope){parent, parent ? parent->depth + 1 : 0, *entry};
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
        if (start < end)
            *VECTOR_ADD(&ranges->stretches) = (struct stretch){start, end, scope};
    scopes->is_damaged |= next < 0;
    return scope;
}

static int outermost_first(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start)
                                : COMPARE(a->scope->depth, b->scope->depth);
}

// Turns nested ranges into stretches that each have one innermost scope.
static struct function_scopes flatten(struct function_scopes *ranges)
{
    struct function_scopes flat = {0}, open = {0};
    VECTOR_SORT(&ranges->stretches, outermost_first);
    *VECTOR_ADD(&ranges->stretches) = (struct stretch){UINT64_MAX, UINT64_MAX};
    VECTOR_EACH(range, &ranges->stretches) {
        for (uint64_t at = 0; open.stretches.count;) {
            const struct stretch *top = &open.stretches.items[open.stretches.count - 1];
            if (top->end > range->start)
                break;
            at = MAX(at, top->end);
            const struct scope *outer = --open.stretches.count ? top[-1].scope : NULL;
            *VECTOR_ADD(&flat.stretches) = (struct stretch){.start = at, .scope = outer};
        }
        *VECTOR_ADD(&flat.stretches) = *range;
        *VECTOR_ADD(&open.stretches) = *range;
    }
    VECTOR_FREE(&open.stretches);
    return flat;
}

static struct function_scopes read_function(struct scopes *scopes, Dwarf_Die *function)
{
    struct function_scopes ranges = {0};
    SCOPED_FREE struct walk *walk = NEW(struct walk);
    SCOPED_FREE const struct scope **around = NEW_ARRAY(const struct scope *, MAX_DEPTH);
    walk->path[walk->depth++] = *function;
    around[0] = add_scope(scopes, &ranges, NULL, function);
    bool descends = true;
    for (Dwarf_Die *entry; (entry = walk_next(walk, descends));) {
        int tag = dwarf_tag(entry);
        const struct scope *outer = around[walk->depth - 2];
        around[walk->depth - 1] =
            tag == DW_TAG_inlined_subroutine ? add_scope(scopes, &ranges, outer, entry) : outer;
        descends = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                   tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
    }
    scopes->is_damaged |= walk->failed;
    struct function_scopes flat = flatten(&ranges);
    VECTOR_FREE(&ranges.stretches);
    return flat;
}

const struct scope *scopes_find(struct scopes *scopes, const struct units *units, uint64_t address)
{
    Dwarf_Die *entry = units->file.has_supplement ? NULL : find_function(scopes, units, address);
    if (!entry)
        return NULL;
    uint32_t number = map_intern(&scopes->function_numbers, 0, (uintptr_t)entry->addr,
                                 (uint32_t)scopes->functions.count);
    if (number == scopes->functions.count) {
        struct function_scopes read = read_function(scopes, entry);
        *VECTOR_ADD(&scopes->functions) = read;
    }
    const struct function_scopes *function = &scopes->functions.items[number];
    size_t rank = VECTOR_RANK(&function->stretches, start, address);
    return rank ? function->stretches.items[rank - 1].scope : NULL;
}

void scopes_drop(struct scopes *scopes)
{
    VECTOR_EACH(unit, &scopes->units)
        VECTOR_FREE(&unit->ranges);
    VECTOR_EACH(function, &scopes->functions)
        VECTOR_FREE(&function->stretches);
    VECTOR_FREE(&scopes->units);
    VECTOR_FREE(&scopes->functions);
    map_drop(&scopes->unit_numbers);
    map_drop(&scopes->function_numbers);
    arena_deinit(&scopes->arena);
}
