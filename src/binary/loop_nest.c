#include "binary/loop_nest.h"

#include "binary/dwarf_names.h"
#include "binary/loops.h"

// The statement that a loop seems to be made of.
struct claim {
    struct loop_statements statements; // of its file
    uint32_t floor;                    // the line where its function begins
    uint32_t statement;                // or NONE
    bool is_sure;                      // a branch of it has a line of that statement's head
};

struct nest {
    struct binary *binary;
    struct flow *flow;
    struct loop_places places;
    struct claim *claims;
};

static const struct loop_statement *statement_of(const struct claim *claim, uint32_t index)
{
    return &claim->statements.list.items[index];
}

// A loop around a lambda or an OpenMP region is none of its body's.
static uint32_t within_function(const struct claim *claim, uint32_t index)
{
    return index != NONE && statement_of(claim, index)->line >= claim->floor ? index : NONE;
}

static uint32_t around(const struct claim *claim, uint32_t index)
{
    return within_function(claim, statement_of(claim, index)->parent);
}

static bool holds_line(const struct loop_statement *statement, uint32_t line)
{
    return line >= statement->first && line <= statement->last;
}

static bool holds(const struct claim *claim, uint32_t outer, uint32_t inner)
{
    while (inner != NONE && inner != outer)
        inner = around(claim, inner);
    return inner != NONE;
}

// The innermost that holds both; the first if there is none.
static uint32_t join(const struct claim *claim, uint32_t first, uint32_t second)
{
    uint32_t both = first;
    while (both != NONE && !holds(claim, both, second))
        both = around(claim, both);
    return both == NONE ? first : both;
}

static bool is_same_file(struct source_line a, struct source_line b)
{
    return a.file && b.file && strcmp(a.file, b.file) == 0;
}

static uint32_t find_floor(struct binary *binary, const struct loop_place *place, uint64_t entry)
{
    struct source_line start = {0};
    if (place->owner && place->owner->depth) {
        Dwarf_Die function = place->owner->entry;
        start = dwarf_names_definition(binary_units(binary), &function);
    } else {
        start = binary_entry_line(binary, entry);
    }
    return is_same_file(start, place->source) && start.line <= place->source.line ? start.line : 0;
}

static void add_evidence(struct claim *claim, uint32_t line)
{
    uint32_t at = within_function(claim, loop_statements_at(&claim->statements, line));
    if (at == NONE)
        return;
    uint32_t joined = claim->statement == NONE ? at : join(claim, claim->statement, at);
    const struct loop_statement *statement = statement_of(claim, at);
    claim->is_sure = (claim->is_sure && joined == claim->statement) ||
                     (joined == at && (line < statement->body || line == statement->tail));
    claim->statement = joined;
}

static struct claim find_claim(struct binary *binary, struct scanned_sources *sources,
                               const struct loop_members *members, const struct loop_place *place,
                               uint64_t entry)
{
    struct claim claim = {.statement = NONE};
    if (place->source.file)
        claim.statements = loop_statements_of(sources, binary, place->source.file);
    if (!claim.statements.list.count)
        return claim;
    claim.floor = find_floor(binary, place, entry);
    add_evidence(&claim, place->source.line);
    VECTOR_EACH(member, &members->list) {
        if (!member->repeats && !member->leaves)
            continue;
        struct source_line source = loop_member_line(binary, member, place->owner);
        if (is_same_file(source, place->source))
            add_evidence(&claim, source.line);
    }
    return claim;
}

// The loop around this one, if their statements can be compared; else NONE.
static uint32_t outer_kin(const struct nest *nest, uint32_t loop)
{
    uint32_t parent = nest->flow->loops.items[loop].parent;
    const struct loop_place *places = nest->places.list.items;
    return parent != NONE && places[parent].owner == places[loop].owner &&
                   is_same_file(places[parent].source, places[loop].source)
               ? parent
               : NONE;
}

// Whether the loops around this one can do without the statement. Else this one may come of a
// macro, a goto or an array expression.
static bool can_take(const struct nest *nest, uint32_t loop, uint32_t statement)
{
    const struct claim *claim = &nest->claims[loop];
    for (uint32_t outer = outer_kin(nest, loop); outer != NONE; outer = outer_kin(nest, outer)) {
        const struct claim *other = &nest->claims[outer];
        if (other->statement == NONE)
            break;
        bool is_other = other->is_sure && other->statement != claim->statement;
        if (is_other && holds(claim, claim->statement, other->statement))
            return true; // the nest is inside out, and will be merged and split again
        const struct loop_statement *taken = statement_of(claim, statement);
        if (is_other && other->statement == statement && taken->first < taken->line)
            return true; // OpenMP's loop over chunks has that line too
        statement = around(claim, statement);
        if (is_other && holds(claim, other->statement, claim->statement))
            return holds(claim, other->statement, statement);
        if (statement == NONE)
            return false;
    }
    return true;
}

// Moves a claim out to the statement around those of the loops inside, where that is free.
static void settle_claim(struct nest *nest, uint32_t loop)
{
    struct claim *claim = &nest->claims[loop];
    if (claim->statement == NONE)
        return;
    uint32_t wanted = claim->statement;
    for (uint32_t inner = 0; inner < nest->flow->loops.count; inner++) {
        uint32_t taken = nest->claims[inner].statement;
        if (outer_kin(nest, inner) != loop || taken == NONE)
            continue;
        uint32_t outer = around(claim, taken);
        claim->statement = join(claim, claim->statement, taken);
        wanted = join(claim, wanted, outer == NONE ? taken : outer);
    }
    // A short loop has most likely been unrolled into the one around it.
    while (!claim->is_sure && statement_of(claim, wanted)->is_short &&
           around(claim, wanted) != NONE && can_take(nest, loop, around(claim, wanted)))
        wanted = around(claim, wanted);
    if (wanted != claim->statement && can_take(nest, loop, wanted))
        claim->statement = wanted;
    else if (!claim->is_sure && !statement_of(claim, claim->statement)->is_array_one &&
             !can_take(nest, loop, claim->statement))
        claim->statement = NONE;
}

static bool repeats_outer(const struct nest *nest, uint32_t loop)
{
    const struct claim *claim = &nest->claims[loop];
    uint32_t outer = outer_kin(nest, loop);
    return outer != NONE && claim->statement != NONE &&
           nest->claims[outer].statement == claim->statement &&
           !statement_of(claim, claim->statement)->is_array_one;
}

static bool is_between(const struct claim *claim, uint32_t inner, uint32_t line)
{
    return holds_line(statement_of(claim, claim->statement), line) &&
           !holds_line(statement_of(claim, inner), line);
}

// Marks the loop's blocks that have nothing of its statement but what lies in `inner`.
static void mark_blocks_of(const struct nest *nest, uint32_t loop, uint32_t inner,
                           const struct loop_members *members, bool *is_inside)
{
    const struct claim *claim = &nest->claims[loop];
    const struct loop_place *place = &nest->places.list.items[loop];
    // The outer statement begins at the header too, and the hidden rows there say so.
    uint64_t header = nest->flow->blocks.items[nest->flow->loops.items[loop].header].address;
    VECTOR_EACH(member, &members->list)
        is_inside[member->block] = true;
    VECTOR_EACH(member, &members->list) {
        struct source_line source = loop_member_line(nest->binary, member, place->owner);
        struct line_rows rows =
            line_table_rows(binary_units(nest->binary), member->address, member->address + 1);
        struct line_row row = {.source = source};
        do
            if (is_same_file(row.source, place->source) &&
                is_between(claim, inner, row.source.line))
                is_inside[member->block] = false;
        while (member->address != header && line_table_previous(&rows, &row));
    }
}

// The outermost statement inside the loop's own that holds its header and has no loop yet.
static uint32_t find_statement_at_header(const struct nest *nest, uint32_t loop,
                                         const struct loop_members *members)
{
    const struct claim *claim = &nest->claims[loop];
    const struct loop_place *place = &nest->places.list.items[loop];
    struct source_line source = {0};
    VECTOR_EACH(member, &members->list)
        if (member->block == nest->flow->loops.items[loop].header && !source.line)
            source = loop_member_line(nest->binary, member, place->owner);
    uint32_t inner = is_same_file(source, place->source)
                         ? loop_statements_at(&claim->statements, source.line)
                         : NONE;
    while (inner != NONE && around(claim, inner) != claim->statement)
        inner = around(claim, inner);
    for (uint32_t other = 0; inner != NONE && other < nest->flow->loops.count; other++)
        if (outer_kin(nest, other) == loop && nest->claims[other].statement == inner)
            return NONE;
    return inner;
}

// Several ways back to a header make a nest if some of them stay within an inner statement.
static void split_at_header(struct nest *nest, uint32_t loop)
{
    struct flow *flow = nest->flow;
    if (nest->claims[loop].statement == NONE || loops_count_latches(flow, loop) < 2)
        return;
    SCOPED(loop_members) members = loop_members_of(nest->binary, flow, loop);
    uint32_t inner = find_statement_at_header(nest, loop, &members);
    if (inner == NONE)
        return;
    SCOPED_FREE bool *is_inside = NEW_ARRAY(bool, flow->blocks.count);
    mark_blocks_of(nest, loop, inner, &members, is_inside);
    if (!loops_split(flow, loop, is_inside))
        return;
    struct loop_place place = nest->places.list.items[loop];
    place.source.line = statement_of(&nest->claims[loop], inner)->line;
    *VECTOR_ADD(&nest->places.list) = place;
    nest->claims[flow->loops.count - 1].statement = NONE;
}

struct loop_places loop_nest_settle(struct binary *binary, struct scanned_sources *sources,
                                    struct flow *flow, uint64_t entry)
{
    uint32_t count = (uint32_t)flow->loops.count, deepest = 0;
    SCOPED_FREE struct claim *claims = NEW_ARRAY(struct claim, 2 * (size_t)count); // each may split
    struct nest nest = {binary, flow, .claims = claims};
    for (uint32_t loop = 0; loop < count; loop++) {
        struct loop_place *place = VECTOR_ADD(&nest.places.list);
        claims[loop].statement = NONE;
        if (!units_find(binary_units(binary),
                        flow->blocks.items[flow->loops.items[loop].header].address))
            continue;
        SCOPED(loop_members) members = loop_members_of(binary, flow, loop);
        *place = loop_place_find(binary, flow, &members);
        claims[loop] = find_claim(binary, sources, &members, place, entry);
        if (claims[loop].statement != NONE && flow->loops.items[loop].depth > deepest)
            deepest = flow->loops.items[loop].depth;
    }
    for (uint32_t depth = deepest; depth; depth--)
        for (uint32_t loop = 0; loop < count; loop++)
            if (flow->loops.items[loop].depth == depth)
                settle_claim(&nest, loop);
    for (uint32_t loop = 0; loop < count; loop++) {
        struct claim *claim = &claims[loop];
        if (repeats_outer(&nest, loop)) {
            loops_dissolve(flow, loop);
            claim->statement = NONE;
        } else if (claim->statement != NONE) {
            nest.places.list.items[loop].source.line = statement_of(claim, claim->statement)->line;
        }
    }
    for (uint32_t loop = 0; loop < count; loop++)
        split_at_header(&nest, loop);
    return nest.places;
}
