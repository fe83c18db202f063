// Fuzzes the recovery of control flow, and holds its loops against their definition.
// The first byte picks an instruction set. The rest is code, which serves as its own jump tables
// too, and as a source to scan for loops.
#include "binary/bare_code.h"
#include "binary/loop_statements.h"
#include "binary/loops.h"
#include "fuzz.h"

enum {
    CODE_START = 0x1000
};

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

// Its first third is a cold part, if the rest jumps there.
static struct piece first_third(void *context, uint64_t target)
{
    struct piece *third = context;
    return piece_holds(*third, target) ? *third : (struct piece){0};
}

static void reshape_loops(struct flow *flow)
{
    SCOPED_FREE bool *allowed = NEW_ARRAY(bool, flow->blocks.count);
    for (uint32_t loop = (uint32_t)flow->loops.count; loop--;) {
        for (uint32_t i = 0; i < flow->blocks.count; i++)
            allowed[i] = flow_is_in_loop(flow, i, loop) && flow->blocks.items[i].address % 5;
        if (flow->loops.items[loop].parent != NONE && loop % 2)
            loops_dissolve(flow, loop);
        else if (loop < 8)
            loops_split(flow, loop, allowed);
    }
}

static void scan_as_source(const char *text, size_t size)
{
    for (int language = 0; language < 3; language++) {
        struct loop_statements found = {0};
        bool balances = language ? loop_statements_scan_fortran(&found, text, size, language == 2)
                                 : loop_statements_scan_c(&found, text, size);
        VECTOR_EACH(statement, &found.list)
            REQUIRE(!balances ||
                    (statement->first <= statement->line && statement->line <= statement->last));
        VECTOR_FREE(&found.list);
    }
}

// Without symbols, as a stretch of several functions.
static void split_as_bare_code(struct machine_code *machine, struct piece all)
{
    SCOPED(bare_code) bare = {0};
    struct piece function = all;
    uint64_t middle = (all.start + all.end) / 2;
    bare_code_function(&bare, machine, middle, &function.start, &function.end);
    REQUIRE(all.start <= function.start && function.start <= middle && function.end <= all.end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct instruction_set *const sets[] = {
        &set_x86_64, &set_i386, &set_aarch64, &set_arm, &set_mips32, &set_mips64, &set_power};
    if (!size--)
        return 0;
    const struct instruction_set *set = sets[*data++ % COUNT_OF(sets)];
    struct elf_file file = {
        .code = {.segment_count = 1, .segments = {{CODE_START, size, data, true}}}};
    SCOPED(machine_code) machine = machine_code_open(set, &file, &file);
    machine.global_pointer = CODE_START;
    struct piece cold = {CODE_START, CODE_START + size / 12 * 4},
                 piece = {cold.end, CODE_START + size};
    SCOPED(flow) flow = flow_recover(&(struct flow_source){&machine, &piece, 1, piece.start,
                                                           most_calls_return, &cold, first_third});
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
    reshape_loops(&flow);
    VECTOR_EACH(loop, &flow.loops)
        REQUIRE(loop->depth ==
                (loop->parent == NONE ? 0 : flow.loops.items[loop->parent].depth) + 1);
    split_as_bare_code(&machine, piece);
    scan_as_source((const char *)data, size);
    return 0;
}
