#include "profile/frames.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/naming.h"

struct search {
    struct module_frames *result;
    struct binary *binary;
    struct structure *structure;
    uint32_t module;
    unsigned naming;
    struct arena *arena;
    struct map functions; // by name and distinction
    struct map loop_numbers, block_numbers;
    VECTOR(const struct inlined_call *) owners; // of each loop
    VECTOR(const struct arithmetic *) blocks;
    const struct inlined_call *reached; // by the frames of the current place so far
};

// True if it is new, and so the last.
static bool intern_function(struct search *search, const struct code_name *name, bool is_inlined,
                            uint32_t *index)
{
    uint32_t fresh = (uint32_t)search->result->functions.count;
    uint64_t key = function_key(name->function, name->distinction);
    *index = map_intern(&search->functions, is_inlined, key, fresh);
    if (*index == fresh)
        *VECTOR_ADD(&search->result->functions) =
            (struct function){.name = name->function,
                              .unit = name->unit,
                              .module = search->module,
                              .entry = name->entry,
                              .distinction = name->distinction,
                              .is_only_inlined = is_inlined};
    return *index == fresh;
}

static struct site name_compiled(struct search *search, uint64_t address)
{
    const struct cold_part *part = structure_cold_part(search->structure, address);
    struct code_name name = binary_name(search->binary, part ? part->function.start : address);
    name.is_clone |= part != NULL;
    struct site site = {.module = search->module, .address = address, .in_clone = name.is_clone};
    if (!intern_function(search, &name, false, &site.function))
        return site;
    struct function *function = &search->result->functions.items[site.function];
    if (search->naming & NAMING_LINES)
        function->source = binary_entry_line(search->binary, name.entry);
    if (search->naming & NAMING_INLINED && binary_inlined_name(search->binary, address, &name))
        function->inlined_key = function_key(name.function, name.distinction);
    return site;
}

static uint32_t name_inlined(struct search *search, const struct inlined_call *call)
{
    uint32_t index;
    if (intern_function(search, &call->callee, true, &index) && search->naming & NAMING_LINES)
        search->result->functions.items[index].source = binary_callee_line(search->binary, call);
    return index;
}

static struct site *last_frame(const struct search *search)
{
    return &search->result->frames.items[search->result->frames.count - 1];
}

static void add_frame(struct search *search, enum site_kind kind, uint32_t function)
{
    struct site outer = *last_frame(search);
    *VECTOR_ADD(&search->result->frames) =
        (struct site){outer.module, outer.address, kind, function};
}

static bool holds(const struct inlined_call *outer, const struct inlined_call *inner)
{
    while (inner && inner != outer)
        inner = inner->outer;
    return inner == outer;
}

// Adds the inlined calls down to `call`, from below those that it shares with the frames so far. An
// instruction that strayed into a loop from outside thus stays in that loop.
static void descend(struct search *search, const struct inlined_call *call)
{
    VECTOR(const struct inlined_call *) path = {0};
    for (; call && !holds(call, search->reached); call = call->outer)
        *VECTOR_ADD(&path) = call;
    while (path.count) {
        search->reached = path.items[--path.count];
        // Clang inlines the body of an OpenMP construct into a wrapper, which is named after it.
        if (string_starts_with(search->reached->callee.function, ".omp_outlined"))
            continue;
        if (search->naming & NAMING_LINES)
            last_frame(search)->source = binary_call_line(search->binary, search->reached);
        add_frame(search, SITE_INLINE, name_inlined(search, search->reached));
    }
    VECTOR_FREE(&path);
}

static void enter_loop(struct search *search, const struct flow *flow, uint32_t index)
{
    const struct loop *loop = &flow->loops.items[index];
    uint64_t address = flow->blocks.items[loop->header].address;
    uint32_t number =
        map_intern(&search->loop_numbers, loop->depth, address, (uint32_t)search->owners.count);
    if (number == search->owners.count) {
        *VECTOR_ADD(&search->owners) =
            search->naming & NAMING_INLINED ? structure_loop_owner(search->structure, index) : NULL;
        *VECTOR_ADD(&search->result->loops) =
            (struct code_loop){.depth = loop->depth,
                               .address = address,
                               .is_irreducible = loop->is_irreducible,
                               .source = structure_loop_line(search->structure, index),
                               .arithmetic = structure_count_loop(search->structure, index)};
    }
    descend(search, search->owners.items[number]);
    add_frame(search, SITE_LOOP, last_frame(search)->function);
    last_frame(search)->loop = number;
    search->result->loops.items[number].function = last_frame(search)->function;
}

static void enter_loops(struct search *search, const struct flow *flow, const struct block *block)
{
    VECTOR(uint32_t) nest = {0};
    for (uint32_t loop = block->loop; loop != NONE; loop = flow->loops.items[loop].parent)
        *VECTOR_ADD(&nest) = loop;
    while (nest.count)
        enter_loop(search, flow, nest.items[--nest.count]);
    VECTOR_FREE(&nest);
}

static const struct arithmetic *count_block(struct search *search, const struct flow *flow,
                                            const struct block *block)
{
    uint32_t number =
        map_intern(&search->block_numbers, 0, block->address, (uint32_t)search->blocks.count);
    if (number == search->blocks.count) {
        struct arithmetic *sums = arena_alloc(search->arena, sizeof *sums);
        for (uint32_t i = 0; i < block->count; i++)
            operation_count(&flow->operations.items[block->first + i], sums);
        *VECTOR_ADD(&search->blocks) = sums;
    }
    return search->blocks.items[number];
}

static void add_inner_frames(struct search *search, uint64_t address)
{
    const struct flow *flow =
        search->naming & NAMING_LOOPS        ? structure_nest(search->structure, address)
        : search->naming & NAMING_ARITHMETIC ? structure_flow(search->structure, address)
                                             : NULL;
    uint32_t index = flow ? flow_block_at(flow, address) : NONE;
    const struct block *block = index == NONE ? NULL : &flow->blocks.items[index];
    search->reached = NULL;
    if (block && search->naming & NAMING_LOOPS)
        enter_loops(search, flow, block);
    if (search->naming & NAMING_INLINED)
        descend(search, binary_inlined_call(search->binary, address));
    if (search->naming & NAMING_LINES)
        last_frame(search)->source = binary_line(search->binary, address);
    if (block && search->naming & NAMING_ARITHMETIC)
        last_frame(search)->block = count_block(search, flow, block);
}

static void search_drop(struct search *search)
{
    map_drop(&search->functions);
    map_drop(&search->loop_numbers);
    map_drop(&search->block_numbers);
    VECTOR_FREE(&search->owners);
    VECTOR_FREE(&search->blocks);
}

static void add_frames(struct search *search, struct place *place, struct site compiled)
{
    place->first = (uint32_t)search->result->frames.count;
    *VECTOR_ADD(&search->result->frames) = compiled;
    add_inner_frames(search, place->address);
    place->count = (uint32_t)search->result->frames.count - place->first;
}

void frames_find(struct module_frames *result, struct structure *structure, uint32_t module,
                 unsigned naming, struct arena *arena)
{
    SCOPED(search) search = {result, structure->binary, structure, module, naming, arena};
    VECTOR_EACH(place, &result->places)
        add_frames(&search, place, name_compiled(&search, place->address));
}

static void add_place(struct search *search, uint64_t address, struct site compiled)
{
    struct place *place = VECTOR_ADD(&search->result->places);
    *place = (struct place){compiled.address = address};
    add_frames(search, place, compiled);
}

static void add_loop_headers(struct search *search, uint64_t start)
{
    struct piece pieces[BINARY_MAX_PIECES];
    uint64_t entry;
    if (binary_pieces(search->binary, start, pieces, &entry) > 1 && entry != start)
        return; // a cold part comes with its function
    // So does a nameless one, unless only an exception leads to it.
    const struct cold_part *part = structure_cold_part(search->structure, start);
    if (part && !part->may_loop)
        return;
    const struct flow *flow = structure_nest(search->structure, start);
    if (!flow->loops.count)
        return;
    struct site compiled = name_compiled(search, start);
    for (uint32_t i = 0; i < flow->blocks.count; i++) {
        const struct block *block = &flow->blocks.items[i];
        if (block->loop != NONE && flow->loops.items[block->loop].header == i)
            add_place(search, block->address, compiled);
    }
}

void frames_inspect(struct module_frames *result, struct structure *structure, uint32_t module,
                    const struct piece *pieces, size_t count, unsigned naming, struct arena *arena)
{
    SCOPED(search) search = {result, structure->binary, structure, module, naming, arena};
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        if (naming & NAMING_LOOPS)
            add_loop_headers(&search, piece->start);
        else
            add_place(&search, piece->start, name_compiled(&search, piece->start));
    }
}

void module_frames_drop(struct module_frames *frames)
{
    VECTOR_FREE(&frames->places);
    VECTOR_FREE(&frames->frames);
    VECTOR_FREE(&frames->functions);
    VECTOR_FREE(&frames->loops);
}
