// Fuzzes the recovery of control flow, and holds its loops against their definition.
// The input is code, which serves as its own jump tables too.
#include "binary/flow.h"
#include "made_up_walk.h"

static bool most_calls_return(void *context, const struct operation *call)
{
    (void)context;
    return call->target % 8 != 1;
}

static bool has_edge_within(const struct flow *flow, uint32_t from, uint32_t loop)
{
    const struct block *block = &flow->blocks.items[from];
    for (uint32_t i = 0; i < block->edge_count; i++)
        if (flow_is_in_loop(flow, flow->edges.items[block->first_edge + i], loop))
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    load_module(data, size);
    struct piece piece = {CODE_START, CODE_START + size};
    SCOPED(flow) flow = flow_recover(
        &(struct flow_source){&decoder, &loaded, &piece, 1, CODE_START, most_calls_return});
    size_t operations = 0;
    struct arithmetic sums = {0};
    VECTOR_EACH(operation, &flow.operations)
        operation_count(operation, &sums);
    for (uint32_t index = 0; index < flow.blocks.count; index++) {
        const struct block *block = &flow.blocks.items[index];
        REQUIRE(block->first == operations && flow_block_at(&flow, block->address) == index);
        REQUIRE(block->loop == NONE || has_edge_within(&flow, index, block->loop));
        operations += block->count;
    }
    REQUIRE(operations == flow.operations.count);
    VECTOR_EACH(loop, &flow.loops)
        REQUIRE(loop->depth ==
                (loop->parent == NONE ? 0 : flow.loops.items[loop->parent].depth) + 1);
    return 0;
}
