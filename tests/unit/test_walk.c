// Walks made-up stacks through code that has no unwind tables.
#include "made_up_code.h"
#include "unit.h"
#include "unwind/walk.h"

enum {
    STACK = 0x7000,
    WORDS = 8,
    AFTER_CALL = CODE_START + 5,
    FIRST_FRAME = STACK + 6 * WORD_SIZE
};

static struct code_module module;
static struct recipe_cache cache;
static uint64_t frames[16];
static size_t count;

static const struct code_module *find_module(struct walker *walker, uint64_t address)
{
    (void)walker;
    return address - module.start < module.size ? &module : NULL;
}

static enum stack_end walk_from(const struct registers *registers, const uint64_t *stack,
                                const struct decoder *decoder, size_t capacity)
{
    struct walker walker = {
        .memory = {STACK, WORDS * sizeof *stack, (uintptr_t)stack - STACK, NULL},
        .find_module = find_module,
        .cache = &cache,
        .decoder = decoder,
        .first_frame_low = FIRST_FRAME,
        .first_frame_high = FIRST_FRAME,
        .first_frame_exact = true};
    return walk_stack(&walker, registers, frames, capacity, &count);
}

// With no decoder.
static enum stack_end walk(const uint64_t *stack, uint64_t pc, uint64_t fp, size_t capacity)
{
    static const uint8_t code[] = {0xe8, 0xfb, 0xff, 0xff, 0xff, 0x90, 0x90, 0x90}; // call self
    module = module_of(cursor_over(code, sizeof code));
    struct registers registers = {
        .values = {[REGISTER_PC] = pc, [REGISTER_SP] = STACK, [REGISTER_FP] = fp},
        .known = REGISTERS_ALL};
    return walk_from(&registers, stack, NULL, capacity);
}

static const uint64_t chain[WORDS] = {0, STACK + 32, AFTER_CALL, 0, 0, AFTER_CALL};

TEST(a_sound_frame_pointer_chain_is_followed)
{
    assert_int_equal(walk(chain, CODE_START + 6, STACK + 8, 16), STACK_COMPLETE);
    assert_int_equal(count, 3);
    assert_int_equal(frames[0], frame_make(FRAME_FIRST_MODULE, CODE_START + 6));
    assert_int_equal(frames[2], frame_make(FRAME_FIRST_MODULE, AFTER_CALL - 1));
}

TEST(generated_code_is_passed_by_its_frame_pointer)
{
    assert_int_equal(walk(chain, 0x999999, STACK + 8, 16), STACK_COMPLETE);
    assert_int_equal(frames[0], frame_make(FRAME_UNKNOWN, 0x999999));
    assert_int_equal(walk(chain, 0x999999, 3, 16), STACK_UNKNOWN_CODE);
}

TEST(a_junk_frame_pointer_ends_the_walk)
{
    const uint64_t junk[] = {0, 3, STACK - 16, STACK + 9, STACK + 56, STACK + 4096, UINT64_MAX - 7};
    for (size_t i = 0; i < sizeof junk / sizeof *junk; i++) {
        assert_int_equal(walk(chain, CODE_START + 6, junk[i], 16), STACK_NO_RULE);
        assert_int_equal(count, 1);
    }
}

TEST(a_return_address_must_follow_a_call)
{
    assert_int_equal(
        walk((uint64_t[WORDS]){0, STACK + 32, AFTER_CALL + 1}, CODE_START + 6, STACK + 8, 16),
        STACK_NO_RULE);
    assert_int_equal(count, 1);
}

TEST(a_loop_in_the_chain_ends_the_walk)
{
    assert_int_equal(
        walk((uint64_t[WORDS]){0, STACK + 8, AFTER_CALL}, CODE_START + 6, STACK + 8, 16),
        STACK_NO_RULE);
    assert_int_equal(count, 2);
}

TEST(a_full_buffer_is_reported)
{
    assert_int_equal(walk(chain, CODE_START + 6, STACK + 8, 2), STACK_TOO_DEEP);
    assert_int_equal(count, 2);
}

// The second walk finds its recipes in the cache, and takes the fast path.
static void walk_cold_and_warm(struct cursor code, const struct registers *registers,
                               const uint64_t *stack, enum stack_end end, size_t expected)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    module = module_of(code);
    memset(&cache, 0, sizeof cache);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(walk_from(registers, stack, &decoder, 16), end);
        assert_int_equal(count, expected);
    }
    memset(&cache, 0, sizeof cache);
}

TEST(what_looks_like_recursion_must_follow_a_call_too)
{
    struct registers registers = {.values = {[REGISTER_PC] = CODE_START, [REGISTER_SP] = STACK},
                                  .known = REGISTERS_ALL};
    walk_cold_and_warm(BYTES(0xc3, 0xc3), &registers, (uint64_t[WORDS]){CODE_START + 1},
                       STACK_NO_RULE, 1);
}

TEST(a_return_address_in_a_register_outlives_the_fast_path)
{
    struct cursor code = BYTES(0xc3,                         // leaf: ret
                               0x5b,                         // middle: pop %rbx
                               0xe8, 0xf9, 0xff, 0xff, 0xff, // call leaf
                               0x53, 0xc3,                   // push %rbx; ret
                               0xe8, 0xf3, 0xff, 0xff, 0xff, // call middle
                               0xf4);
    struct registers registers = {
        .values =
            {[REGISTER_PC] = CODE_START, [REGISTER_SP] = STACK, [DWARF_RBX] = CODE_START + 14},
        .known = REGISTERS_ALL};
    walk_cold_and_warm(code, &registers, (uint64_t[WORDS]){CODE_START + 7}, STACK_NO_RULE, 3);
}

RUN_TESTS(CASE(a_sound_frame_pointer_chain_is_followed),
          CASE(generated_code_is_passed_by_its_frame_pointer),
          CASE(a_junk_frame_pointer_ends_the_walk), CASE(a_return_address_must_follow_a_call),
          CASE(a_loop_in_the_chain_ends_the_walk), CASE(a_full_buffer_is_reported),
          CASE(what_looks_like_recursion_must_follow_a_call_too),
          CASE(a_return_address_in_a_register_outlives_the_fast_path))
