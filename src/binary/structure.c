#include "binary/structure.h"

#include <sys/param.h>

#include "base/text.h"

struct structure structure_of(struct binary *binary)
{
    struct structure structure = {.binary = binary};
    DECODER_INIT_LINKED(&structure.decoder);
    return structure;
}

// The length of what fills the gap before a function at `address`, or 0.
static size_t filler_at(const struct structure *structure, uint64_t address)
{
    const struct code_module *code = binary_code(structure->binary);
    struct cursor bytes = code_module_code(code, address);
    if (!cursor_byte(&bytes))
        return 1;
    struct operation operation = operation_decode(&structure->decoder, code, address);
    return operation.is_padding ? operation.length : 0;
}

struct pieces structure_list_pieces(struct binary *binary)
{
    SCOPED(structure) structure = structure_of(binary);
    struct pieces pieces = {0};
    uint64_t at = 0;
    for (struct piece section; (section = binary_next_section(binary, at)).end;) {
        for (at = MAX(at, section.start); at < section.end;) {
            size_t filler = filler_at(&structure, at);
            at += filler;
            if (filler)
                continue;
            struct piece piece = binary_piece(binary, at);
            uint64_t listed = pieces.list.count ? pieces.list.items[pieces.list.count - 1].end : 0;
            at = MIN(MAX(piece.end, at + 1), section.end);
            if (piece.start >= listed && piece.start < at)
                *VECTOR_ADD(&pieces.list) = (struct piece){piece.start, at};
        }
    }
    return pieces;
}

static bool is_known_to_stop(const char *name)
{
    static const char *const whole[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "err",
                                        "errx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "pthread_exit",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "__fortify_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_throw_bad_array_new_length",
                                        "_ZSt9terminatev"};
    static const char *const starts[] = {"_gfortran_stop_", "_gfortran_error_stop_",
                                         "_gfortran_runtime_error", "_gfortran_os_error"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        if (strlen(whole[i]) == length && memcmp(name, whole[i], length) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (string_starts_with(name, starts[i]))
            return true;
    return string_starts_with(name, "_ZSt") && strstr(name, "__throw_");
}

// Whether the function has a return, or a jump to another. Those that have none are small.
static bool has_way_out(const struct structure *structure, uint64_t address)
{
    enum {
        MAX_SIZE = 2048
    };
    const struct code_module *code = binary_code(structure->binary);
    struct piece piece = binary_piece(structure->binary, address);
    if (piece.start != address || piece.end - piece.start > MAX_SIZE)
        return true;
    struct operation last = {0};
    for (uint64_t at = piece.start; at < piece.end;) {
        struct operation operation = operation_decode(&structure->decoder, code, at);
        bool is_direct =
            operation.transfer == TRANSFER_JUMP || operation.transfer == TRANSFER_BRANCH;
        if (operation.returns || operation.transfer == TRANSFER_INDIRECT ||
            (is_direct && operation.target - piece.start >= piece.end - piece.start))
            return true;
        last = operation.is_padding ? last : operation;
        at += operation.length;
    }
    return last.transfer == TRANSFER_NONE || last.transfer == TRANSFER_BRANCH; // it runs on
}

static bool call_returns(void *context, const struct operation *call)
{
    struct structure *structure = context;
    if (!call->target)
        return true;
    uint32_t known = map_find(&structure->returning, 0, call->target);
    if (known != NONE)
        return known;
    const char *symbol = binary_callee_symbol(structure->binary, call->target, call->through_slot);
    bool returns = !(symbol && is_known_to_stop(symbol)) &&
                   (call->through_slot || has_way_out(structure, call->target));
    return map_intern(&structure->returning, 0, call->target, returns);
}

const struct flow *structure_flow(struct structure *structure, uint64_t address)
{
    if (flow_block_at(&structure->flow, address) != NONE)
        return &structure->flow;
    struct piece pieces[BINARY_MAX_PIECES];
    struct flow_source source = {.decoder = &structure->decoder,
                                 .code = binary_code(structure->binary),
                                 .pieces = pieces,
                                 .returns = call_returns,
                                 .context = structure};
    source.piece_count = binary_pieces(structure->binary, address, pieces, &source.entry);
    flow_drop(&structure->flow);
    structure->flow = flow_recover(&source);
    structure->entry = source.entry;
    return &structure->flow;
}

// The call at `depth` that `call` lies in, or is; NULL if it is not that deep.
static const struct inlined_call *call_at_depth(const struct inlined_call *call, uint32_t depth)
{
    while (call && call->depth > depth)
        call = call->outer;
    return call && call->depth == depth ? call : NULL;
}

struct member {
    uint64_t address;
    const struct inlined_call *call;
    bool repeats, leaves; // it is a branch of the loop itself, back to its header or out of it
};

struct members {
    VECTOR(struct member) list;
};

static struct members list_members(struct structure *structure, uint32_t loop)
{
    const struct flow *flow = &structure->flow;
    struct members members = {0};
    for (uint32_t index = 0; index < flow->blocks.count; index++) {
        const struct block *block = &flow->blocks.items[index];
        struct member *last = NULL;
        for (uint32_t i = 0; i < block->count && flow_is_in_loop(flow, index, loop); i++) {
            uint64_t address = flow->operations.items[block->first + i].address;
            last = VECTOR_ADD(&members.list);
            *last = (struct member){address, binary_inlined_call(structure->binary, address)};
        }
        bool decides = last && block->loop == loop && block->edge_count > 1;
        for (uint32_t i = 0; decides && i < block->edge_count; i++) {
            uint32_t to = flow->edges.items[block->first_edge + i];
            last->repeats |= to == flow->loops.items[loop].header;
            last->leaves |= !flow_is_in_loop(flow, to, loop);
        }
    }
    return members;
}

// A loop belongs to an inlined call that holds the branches that repeat it, and most of the rest:
// a few instructions stray in from outside, and a condition may be an inlined call of its own.
static const struct inlined_call *find_deeper_owner(const struct members *members, uint32_t depth)
{
    const struct inlined_call *leader = NULL;
    size_t lead = 0, held = 0;
    VECTOR_EACH(member, &members->list) {
        const struct inlined_call *call = call_at_depth(member->call, depth);
        leader = lead ? leader : call;
        lead += call == leader ? 1 : -1;
    }
    bool holds_an_exit = false, has_exit = false;
    VECTOR_EACH(member, &members->list) {
        bool is_inside = call_at_depth(member->call, depth) == leader;
        if (member->repeats && member->leaves && !is_inside)
            return NULL;
        has_exit |= member->leaves;
        holds_an_exit |= member->leaves && is_inside;
        held += is_inside;
    }
    return 4 * held >= 3 * members->list.count && holds_an_exit == has_exit ? leader : NULL;
}

static struct source_line line_within(struct binary *binary, const struct member *member,
                                      const struct inlined_call *owner)
{
    uint32_t depth = owner ? owner->depth : 0;
    if (call_at_depth(member->call, depth) != owner)
        return (struct source_line){0};
    const struct inlined_call *inner = call_at_depth(member->call, depth + 1);
    return inner ? binary_call_line(binary, inner) : binary_line(binary, member->address);
}

struct loop_place structure_place_loop(struct structure *structure, uint32_t loop)
{
    struct members members = list_members(structure, loop);
    struct loop_place place = {0};
    for (const struct inlined_call *owner;
         (owner = find_deeper_owner(&members, place.within ? place.within->depth + 1 : 1));)
        place.within = owner;
    // Its statement comes before its body, so the first line of a branch that controls it is the
    // best guess. A loop with no such branch has the first line of all.
    for (int round = 0; round < 2 && !place.source.line; round++) {
        VECTOR_EACH(member, &members.list) {
            struct source_line source = member->repeats || member->leaves || round
                                            ? line_within(structure->binary, member, place.within)
                                            : (struct source_line){0};
            if (source.line && (!place.source.line || source.line < place.source.line))
                place.source = source;
        }
    }
    VECTOR_FREE(&members.list);
    return place;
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
    map_drop(&structure->returning);
}
