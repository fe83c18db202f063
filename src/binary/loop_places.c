#include "binary/loop_places.h"

#include "binary/dwarf_names.h"

struct loop_members loop_members_of(struct binary *binary, const struct flow *flow, uint32_t loop)
{
    struct loop_members members = {0};
    for (uint32_t index = 0; index < flow->blocks.count; index++) {
        if (!flow_is_in_loop(flow, index, loop))
            continue;
        const struct block *block = &flow->blocks.items[index];
        for (uint32_t i = 0; i < block->count; i++) {
            uint64_t address = flow->operations.items[block->first + i].address;
            *VECTOR_ADD(&members.list) =
                (struct loop_member){address, index, binary_scope(binary, address)};
        }
        const struct operation *end = &flow->operations.items[block->first + block->count - 1];
        // A conditional return tells nothing: it has the line of the return.
        if (block->loop != loop || block->edge_count < 2 || !members.list.count)
            continue;
        // A delay slot is filled from any line.
        struct loop_member *last =
            &members.list.items[members.list.count - 1 - (end->is_delay_slot && block->count > 1)];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t to = flow->edges.items[block->first_edge + i];
            last->repeats |= to == flow->loops.items[loop].header;
            last->leaves |= !flow_is_in_loop(flow, to, loop);
        }
    }
    return members;
}

void loop_members_drop(struct loop_members *members)
{
    VECTOR_FREE(&members->list);
}

// The scope at `depth` that `scope` lies in, or is; NULL if it is not that deep.
static const struct scope *scope_at_depth(const struct scope *scope, uint32_t depth)
{
    while (scope && scope->depth > depth)
        scope = scope->parent;
    return scope && scope->depth == depth ? scope : NULL;
}

// A loop belongs to an inlined call that holds the branches that repeat it, and most of the rest:
// a few instructions stray in from outside, and a condition may be an inlined call of its own.
static const struct scope *find_owner_at(const struct loop_members *members, uint32_t depth)
{
    const struct scope *leader = NULL;
    size_t lead = 0, held = 0;
    VECTOR_EACH(member, &members->list) {
        const struct scope *scope = scope_at_depth(member->scope, depth);
        leader = lead ? leader : scope;
        lead += scope == leader ? 1 : -1;
    }
    bool holds_an_exit = false, has_exit = false;
    VECTOR_EACH(member, &members->list) {
        bool is_inside = scope_at_depth(member->scope, depth) == leader;
        if (member->repeats && member->leaves && !is_inside)
            return NULL;
        has_exit |= member->leaves;
        holds_an_exit |= member->leaves && is_inside;
        held += is_inside;
    }
    return 4 * held >= 3 * members->list.count && holds_an_exit == has_exit ? leader : NULL;
}

struct source_line loop_member_line(struct binary *binary, const struct loop_member *member,
                                    const struct scope *owner)
{
    uint32_t depth = owner ? owner->depth : 0;
    if (depth && scope_at_depth(member->scope, depth) != owner)
        return (struct source_line){0};
    const struct scope *inner = scope_at_depth(member->scope, depth + 1);
    if (!inner)
        return binary_line(binary, member->address);
    Dwarf_Die entry = inner->entry;
    return dwarf_names_call(binary_units(binary), &entry);
}

// GCC gives no line to the count of a vector loop, which then has that of the body. But it still
// marks where the statements that step and test it would begin.
static struct source_line line_of_latch(struct binary *binary, const struct flow *flow,
                                        const struct loop_member *latch, struct source_line shown)
{
    struct line_rows rows = line_table_rows(
        binary_units(binary), flow->blocks.items[latch->block].address, latch->address + 1);
    uint64_t marked = 0;
    for (struct line_row row; line_table_previous(&rows, &row) && row.address >= marked;) {
        marked = row.is_statement ? row.address : marked;
        if (row.is_statement && row.source.file == shown.file && row.source.line < shown.line &&
            binary_scope(binary, row.address) == latch->scope)
            return row.source;
    }
    return shown;
}

// Its statement comes before its body, so the first line of a branch that controls it is the best
// guess. A loop with no such branch has the first line of all.
static struct source_line find_line(struct binary *binary, const struct flow *flow,
                                    const struct loop_members *members, const struct scope *owner)
{
    struct source_line first = {0};
    for (int round = 0; round < 2 && !first.line; round++) {
        VECTOR_EACH(member, &members->list) {
            if (!member->repeats && !member->leaves && !round)
                continue;
            struct source_line source = loop_member_line(binary, member, owner);
            if (member->repeats && member->scope == owner)
                source = line_of_latch(binary, flow, member, source);
            if (source.line && (!first.line || source.line < first.line))
                first = source;
        }
    }
    return first;
}

struct loop_place loop_place_find(struct binary *binary, const struct flow *flow,
                                  const struct loop_members *members)
{
    struct loop_place place = {0};
    uint32_t depth = 0, nearest = UINT32_MAX;
    for (const struct scope *owner; (owner = find_owner_at(members, depth)); depth++)
        place.owner = owner;
    VECTOR_EACH(member, &members->list) {
        if (place.owner && scope_at_depth(member->scope, place.owner->depth) == place.owner &&
            member->scope->depth < nearest) {
            nearest = member->scope->depth;
            place.witness = member->address;
        }
    }
    place.source = find_line(binary, flow, members, place.owner);
    return place;
}
