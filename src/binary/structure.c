#include "binary/structure.h"

#include <sys/param.h>

#include "binary/returning.h"
#include "binary/sweep.h"

struct structure structure_of(struct binary *binary)
{
    return (struct structure){.binary = binary};
}

// The length of what fills the gap before a function at `address`, or 0.
static size_t filler_at(struct machine_code *machine, uint64_t address, uint64_t end)
{
    struct cursor bytes = code_module_code(machine->code, address);
    size_t zeros = cursor_unsigned(&bytes, machine->set->alignment) ? 0 : machine->set->alignment;
    if (zeros == 1)
        return zeros;
    SCOPED(sweep) sweep = sweep_over(machine, (struct piece){address, end});
    struct operation operation;
    if (!sweep_next(&sweep, &operation) || !operation.is_padding)
        return zeros;
    uint64_t filled = sweep.at;
    while (operation.is_data && sweep_next(&sweep, &operation) && operation.is_data)
        filled = sweep.at;
    return (size_t)(filled - address);
}

void structure_add_piece(struct pieces *pieces, struct piece piece)
{
    uint64_t listed = pieces->list.count ? pieces->list.items[pieces->list.count - 1].end : 0;
    if (piece.start >= listed && piece.start < piece.end)
        *VECTOR_ADD(&pieces->list) = piece;
}

struct pieces structure_list_part(struct binary *binary, struct piece part)
{
    struct pieces pieces = {0};
    uint64_t at = part.start;
    for (struct piece section; at < part.end && (section = binary_next_section(binary, at)).end;) {
        for (at = MAX(at, section.start); at < MIN(section.end, part.end);) {
            size_t filler = filler_at(binary_machine(binary), at, section.end);
            at += filler;
            if (filler)
                continue;
            struct piece piece = binary_piece(binary, at);
            at = MIN(MAX(piece.end, at + 1), section.end);
            structure_add_piece(&pieces, (struct piece){piece.start, at});
        }
    }
    return pieces;
}

struct pieces structure_list_pieces(struct binary *binary)
{
    return structure_list_part(binary, (struct piece){0, UINT64_MAX});
}

static bool call_returns(void *context, const struct operation *call)
{
    struct structure *structure = context;
    return returning_call(&structure->returning, structure->binary, call);
}

const struct cold_part *structure_cold_part(struct structure *structure, uint64_t address)
{
    if (!piece_holds(structure->cold.piece, address))
        structure->cold = cold_part_at(structure->binary, address);
    return structure->cold.function.end ? &structure->cold : NULL;
}

static struct piece own_cold_part(void *context, uint64_t target)
{
    struct structure *structure = context;
    const struct cold_part *part = structure_cold_part(structure, target);
    return part && part->function.start == structure->entry ? part->piece : (struct piece){0};
}

const struct flow *structure_flow(struct structure *structure, uint64_t address)
{
    if (flow_block_at(&structure->flow, address) != NONE)
        return &structure->flow;
    struct piece pieces[BINARY_MAX_PIECES];
    struct machine_code *machine = binary_machine(structure->binary);
    if (!machine->set->decode)
        machine->problem = machine->set->why_undecoded;
    struct flow_source source = {.machine = machine,
                                 .pieces = pieces,
                                 .returns = call_returns,
                                 .context = structure,
                                 .other_piece = own_cold_part};
    source.piece_count = binary_pieces(structure->binary, address, pieces, &source.entry);
    const struct cold_part *part = structure_cold_part(structure, address);
    if (part) {
        bool is_later = part->piece.start > part->function.start;
        pieces[is_later] = part->piece;
        pieces[!is_later] = part->function;
        source.piece_count = 2;
        source.entry = part->function.start;
    }
    structure->entry = source.entry;
    flow_drop(&structure->flow);
    structure->flow = flow_recover(&source);
    structure->places.list.count = 0;
    return &structure->flow;
}

const struct flow *structure_nest(struct structure *structure, uint64_t address)
{
    structure_flow(structure, address);
    if (structure->places.list.count < structure->flow.loops.count) {
        VECTOR_FREE(&structure->places.list);
        structure->places = loop_nest_settle(structure->binary, &structure->sources,
                                             &structure->flow, structure->entry);
    }
    return &structure->flow;
}

struct source_line structure_loop_line(const struct structure *structure, uint32_t loop)
{
    return structure->places.list.items[loop].source;
}

const struct inlined_call *structure_loop_owner(const struct structure *structure, uint32_t loop)
{
    const struct loop_place *place = &structure->places.list.items[loop];
    if (!place->owner || !place->owner->depth)
        return NULL;
    const struct inlined_call *call = binary_inlined_call(structure->binary, place->witness);
    while (call && call->depth > place->owner->depth)
        call = call->outer;
    return call;
}

struct arithmetic structure_count_loop(const struct structure *structure, uint32_t loop)
{
    struct arithmetic sums = {0};
    VECTOR_EACH(block, &structure->flow.blocks)
        for (uint32_t i = 0; block->loop == loop && i < block->count; i++)
            operation_count(&structure->flow.operations.items[block->first + i], &sums);
    return sums;
}

void structure_drop(struct structure *structure)
{
    flow_drop(&structure->flow);
    VECTOR_FREE(&structure->places.list);
    scanned_sources_drop(&structure->sources);
    map_drop(&structure->returning);
}
