// Walks made-up stacks through code that has no unwind tables, with no decoder.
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

static enum stack_end walk(const uint64_t *stack, uint64_t pc, uint64_t fp, size_t capacity)
{
    static const uint8_t code[] = {0xe8, 0xfb, 0xff, 0xff, 0xff, 0x90, 0x90, 0x90}; // call self
    module = module_of(cursor_over(code, sizeof code));
    struct walker walker = {
        .memory = {STACK, WORDS * sizeof *stack, (uintptr_t)stack - STACK, NULL},
        .find_module = find_module,
        .cache = &cache,
        .first_frame_low = FIRST_FRAME,
        .first_frame_high = FIRST_FRAME,
        .first_frame_exact = true};
    struct registers registers = {
        .values = {[REGISTER_PC] = pc, [REGISTER_SP] = STACK, [REGISTER_FP] = fp},
        .known = REGISTERS_ALL};
    return walk_stack(&walker, &registers, frames, capacity, &count);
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

RUN_TESTS(CASE(a_sound_frame_pointer_chain_is_followed),
          CASE(generated_code_is_passed_by_its_frame_pointer),
          CASE(a_junk_frame_pointer_ends_the_walk), CASE(a_return_address_must_follow_a_call),
          CASE(a_loop_in_the_chain_ends_the_walk), CASE(a_full_buffer_is_reported))
