#include "binary/flow.h"

#include "binary/loops.h"
#include "binary/sweep.h"

enum {
    STARTS_BLOCK = 1,
    IS_TARGET = 2,
    HAS_PREDECESSOR = 4,
};

// The operations by index, before there are blocks.
struct jump {
    uint32_t from, to;
};

struct recovery {
    struct flow *flow;
    uint8_t *flags; // for each operation, and one more
    VECTOR(struct jump) jumps;
    VECTOR(uint32_t) unresolved; // indirect jumps that stay in the function, to no known table
};

static uint32_t operation_at(const struct flow *flow, uint64_t address)
{
    size_t rank = VECTOR_RANK(&flow->operations, address, address);
    return rank && flow->operations.items[rank - 1].address == address ? (uint32_t)rank - 1 : NONE;
}

static void decode_piece(struct flow *flow, const struct flow_source *source, struct piece piece)
{
    SCOPED(sweep) sweep = sweep_over(source->machine, piece);
    while (sweep_next(&sweep, VECTOR_ADD(&flow->operations)))
        ;
    flow->operations.count--; // the last was not filled
    VECTOR_EACH(table, &sweep.tables.list)
        *VECTOR_ADD(&flow->tables.list) = *table;
}

static struct piece find_other_piece(const struct flow *flow, const struct flow_source *source)
{
    struct piece other = {0};
    for (size_t i = 0; i < flow->operations.count && !other.end; i++) {
        const struct operation *jump = &flow->operations.items[i];
        if (operation_is_direct(jump) && !piece_holds(source->pieces[0], jump->target))
            other = source->other_piece(source->context, jump->target);
    }
    return other;
}

static void move_to_front(struct flow *flow, size_t first)
{
    struct operation *all = flow->operations.items;
    size_t count = flow->operations.count - first;
    SCOPED_FREE struct operation *moved = NEW_ARRAY(struct operation, count);
    memcpy(moved, all + first, count * sizeof *all);
    memmove(all + count, all, first * sizeof *all);
    memcpy(all, moved, count * sizeof *all);
}

static void decode_pieces(struct flow *flow, const struct flow_source *source)
{
    for (size_t i = 0; i < source->piece_count; i++)
        decode_piece(flow, source, source->pieces[i]);
    size_t count = flow->operations.count;
    if (source->piece_count > 1 || !source->other_piece || !count)
        return;
    struct piece other = find_other_piece(flow, source);
    decode_piece(flow, source, other);
    if (other.end && other.start < source->pieces[0].start)
        move_to_front(flow, count);
}

static bool add_jump(struct recovery *recovery, uint32_t from, uint64_t target)
{
    uint32_t to = operation_at(recovery->flow, target);
    if (to != NONE) {
        *VECTOR_ADD(&recovery->jumps) = (struct jump){from, to};
        recovery->flags[to] |= STARTS_BLOCK | IS_TARGET | HAS_PREDECESSOR;
    }
    return to != NONE;
}

static void follow_indirect(struct recovery *recovery, const struct code_module *code,
                            uint32_t index)
{
    const struct flow *flow = recovery->flow;
    struct jump_table table = jump_table_find(flow, code, index);
    size_t known = recovery->jumps.count;
    for (uint64_t target; jump_table_next(&table, &target) && add_jump(recovery, index, target);)
        ;
    bool is_tail_call = false;
    for (uint32_t back = 1; back <= 2 && back <= index; back++)
        is_tail_call |= flow->operations.items[index - back].leaves_frame;
    if (recovery->jumps.count == known && !is_tail_call)
        *VECTOR_ADD(&recovery->unresolved) = index;
}

static bool falls_through(const struct flow *flow, uint32_t index)
{
    const struct operation *operation = &flow->operations.items[index];
    return operation_runs_on(operation) && index + 1 < flow->operations.count &&
           operation[1].address == operation->address + operation->length;
}

static void find_jumps(struct recovery *recovery, const struct flow_source *source)
{
    struct flow *flow = recovery->flow;
    uint8_t *flags = recovery->flags;
    flags[0] = STARTS_BLOCK | IS_TARGET;
    for (uint32_t i = 0; i < flow->operations.count; i++) {
        struct operation *operation = &flow->operations.items[i];
        if (operation->transfer == TRANSFER_CALL && !source->returns(source->context, operation))
            operation->transfer = TRANSFER_END;
        else if (operation_is_direct(operation))
            add_jump(recovery, i, operation->target);
        else if (operation->transfer == TRANSFER_INDIRECT)
            follow_indirect(recovery, source->machine->code, i);
        if (!falls_through(flow, i))
            flags[i + 1] |= STARTS_BLOCK | IS_TARGET;
        else
            flags[i + 1] |= HAS_PREDECESSOR | (operation_forks(operation) ? STARTS_BLOCK : 0);
    }
}

// A computed goto may lead to whatever nothing else does.
static void connect_unresolved(struct recovery *recovery, uint32_t entry)
{
    enum {
        MAX_EDGES = 1 << 20
    };
    const struct flow *flow = recovery->flow;
    bool is_reached = false;
    for (uint32_t to = 0; recovery->unresolved.count && to < flow->operations.count; to++) {
        if (recovery->flags[to] & STARTS_BLOCK)
            is_reached = recovery->flags[to] & HAS_PREDECESSOR || to == entry;
        if (is_reached || flow->operations.items[to].is_padding)
            continue;
        VECTOR_EACH(from, &recovery->unresolved)
            if (recovery->jumps.count < MAX_EDGES)
                add_jump(recovery, *from, flow->operations.items[to].address);
        is_reached = true;
    }
}

// A compiler fills a delay slot with the target's first instruction, and jumps past that. If other
// jumps still lead to it, one loop would look like two.
static void give_back_stolen(struct recovery *recovery)
{
    const struct operation *operations = recovery->flow->operations.items;
    VECTOR_EACH(jump, &recovery->jumps) {
        for (uint32_t to = jump->to;
             operations[jump->from].is_stolen && to && falls_through(recovery->flow, to - 1);) {
            if (!operations[--to].is_padding) {
                jump->to = recovery->flags[to] & IS_TARGET ? to : jump->to;
                break;
            }
        }
    }
}

static int by_origin(const void *left, const void *right)
{
    const struct jump *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void make_blocks(struct recovery *recovery)
{
    struct flow *flow = recovery->flow;
    SCOPED_FREE uint32_t *block_of = NEW_ARRAY(uint32_t, flow->operations.count);
    for (uint32_t i = 0; i < flow->operations.count; i++) {
        if (recovery->flags[i] & STARTS_BLOCK)
            *VECTOR_ADD(&flow->blocks) =
                (struct block){.address = flow->operations.items[i].address,
                               .first = i,
                               .loop = NONE,
                               .is_target = recovery->flags[i] & IS_TARGET};
        block_of[i] = (uint32_t)flow->blocks.count - 1;
        flow->blocks.items[block_of[i]].count++;
    }
    if (recovery->unresolved.count)
        VECTOR_SORT(&recovery->jumps, by_origin);
    size_t next = 0;
    VECTOR_EACH(block, &flow->blocks) {
        uint32_t last = block->first + block->count - 1;
        block->first_edge = (uint32_t)flow->edges.count;
        if (falls_through(flow, last))
            *VECTOR_ADD(&flow->edges) = block_of[last + 1];
        for (; next < recovery->jumps.count && recovery->jumps.items[next].from == last; next++)
            *VECTOR_ADD(&flow->edges) = block_of[recovery->jumps.items[next].to];
        block->edge_count = (uint32_t)flow->edges.count - block->first_edge;
    }
}

struct flow flow_recover(const struct flow_source *source)
{
    struct flow flow = {0};
    decode_pieces(&flow, source);
    if (!flow.operations.count)
        return flow;
    SCOPED_FREE uint8_t *flags = NEW_ARRAY(uint8_t, flow.operations.count + 1);
    struct recovery recovery = {&flow, flags};
    find_jumps(&recovery, source);
    give_back_stolen(&recovery);
    connect_unresolved(&recovery, operation_at(&flow, source->entry));
    make_blocks(&recovery);
    VECTOR_FREE(&recovery.jumps);
    VECTOR_FREE(&recovery.unresolved);
    loops_find(&flow, flow_block_at(&flow, source->entry));
    return flow;
}

uint32_t flow_block_at(const struct flow *flow, uint64_t address)
{
    size_t rank = VECTOR_RANK(&flow->blocks, address, address);
    if (!rank)
        return NONE;
    const struct block *block = &flow->blocks.items[rank - 1];
    const struct operation *last = &flow->operations.items[block->first + block->count - 1];
    return address < last->address + last->length ? (uint32_t)rank - 1 : NONE;
}

bool flow_is_in_loop(const struct flow *flow, uint32_t block, uint32_t loop)
{
    uint32_t inner = flow->blocks.items[block].loop;
    while (inner != NONE && inner != loop)
        inner = flow->loops.items[inner].parent;
    return inner == loop;
}

void flow_drop(struct flow *flow)
{
    VECTOR_FREE(&flow->operations);
    VECTOR_FREE(&flow->blocks);
    VECTOR_FREE(&flow->edges);
    VECTOR_FREE(&flow->loops);
    VECTOR_FREE(&flow->tables.list);
}
