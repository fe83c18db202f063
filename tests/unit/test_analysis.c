#include "made_up_code.h"
#include "unit.h"
#include "unwind/analysis.h"
#include "unwind/decoder.h"

static struct recipe derive(struct cursor code, uint64_t offset, bool jumps_stay)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    struct code_module module = module_of(code);
    struct recipe recipe;
    analysis_derive(&decoder, &module, CODE_START + offset, jumps_stay, &recipe);
    return recipe;
}

static void assert_cfa(struct recipe recipe, unsigned base, int offset)
{
    assert_true(recipe.inferred);
    assert_int_equal(recipe.base, base);
    assert_int_equal(recipe.offset, offset);
}

TEST(every_instruction_of_a_frame)
{
    // push rbp; sub rsp,32; dec edi; jnz -4; add rsp,32; pop rbp; ret
    struct cursor code =
        BYTES(0x55, 0x48, 0x83, 0xec, 32, 0xff, 0xcf, 0x75, 0xfc, 0x48, 0x83, 0xc4, 32, 0x5d, 0xc3);
    const int expected[][2] = {{0, 8}, {1, 16}, {5, 48}, {7, 48}, {9, 48}, {13, 16}, {14, 8}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        struct recipe recipe = derive(code, (uint64_t)expected[i][0], false);
        assert_cfa(recipe, REGISTER_SP, expected[i][1]);
        assert_int_equal(recipe.saved[PRESERVED_FP].how,
                         expected[i][1] == 8 ? SAVED_SAME : SAVED_AT_CFA);
    }
}

TEST(every_instruction_of_a_lazy_stub)
{
    // push [0x100]; jmp [0x108]; (the stub:) push 7; jmp first
    struct cursor code = BYTES(0xff, 0x35, 0xfa, 0, 0, 0, 0xff, 0x25, 0xfc, 0, 0, 0, 0x68, 7, 0, 0,
                               0, 0xe9, 0xea, 0xff, 0xff, 0xff);
    const int expected[][2] = {{12, 8}, {17, 16}, {0, 16}, {6, 24}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_cfa(derive(code, (uint64_t)expected[i][0], false), REGISTER_SP, expected[i][1]);
}

TEST(a_stack_pointer_kept_in_memory)
{
    // mov rsp,[rsp+16]; pop rbx; ret
    struct recipe recipe = derive(BYTES(0x48, 0x8b, 0x64, 0x24, 16, 0x5b, 0xc3), 0, false);
    assert_cfa(recipe, REGISTER_SP, 16);
    assert_true(recipe.indirect);
    assert_int_equal(recipe.addend, 16);
}

TEST(a_call_that_never_returns_is_not_followed_into_the_next_function)
{
    // jnz +2; pop rbx; ret; call self; (the next function:) ret
    assert_cfa(derive(BYTES(0x75, 2, 0x5b, 0xc3, 0xe8, 0xf7, 0xff, 0xff, 0xff, 0xc3), 0, false),
               REGISTER_SP, 16);
}

TEST(an_endless_function_is_read_from_its_entry)
{
    // 16 bytes of padding; push rbx; sub rsp,16; call self; jmp -7
    struct cursor code = BYTES([0 ... 15] = 0xcc, 0x53, 0x48, 0x83, 0xec, 16, 0xe8, 0xf6, 0xff,
                               0xff, 0xff, 0xeb, 0xf9);
    assert_cfa(derive(code, 26, false), REGISTER_SP, 32);
}

TEST(an_indirect_jump_has_two_readings)
{
    struct cursor code = BYTES(0xff, 0xe0, 0x5b, 0xc3); // jmp *rax; pop rbx; ret
    assert_cfa(derive(code, 0, false), REGISTER_SP, 8);
    assert_cfa(derive(code, 0, true), REGISTER_SP, 16);
}

TEST(junk_gives_no_recipe)
{
    assert_int_equal(derive(BYTES(0xeb, 0xfe), 0, false).kind, RECIPE_NONE); // jmp self
    assert_int_equal(derive(BYTES(0x90, 0x48), 0, false).kind, RECIPE_NONE); // cut short
    assert_int_equal(derive(BYTES(0x48, 0x01, 0xc4, 0xc3), 0, false).kind,
                     RECIPE_NONE); // add rsp,rax
}

TEST(return_addresses_follow_calls)
{
    // call self; call *rax; call *8(rsp); nop; nop
    struct code_module module =
        module_of(BYTES(0xe8, 0xfb, 0xff, 0xff, 0xff, 0xff, 0xd0, 0xff, 0x54, 0x24, 8, 0x90, 0x90));
    for (uint64_t offset = 0; offset <= 13; offset++)
        assert_int_equal(analysis_is_return_address(&module, CODE_START + offset),
                         offset == 5 || offset == 7 || offset == 11);
}

RUN_TESTS(CASE(every_instruction_of_a_frame), CASE(every_instruction_of_a_lazy_stub),
          CASE(a_stack_pointer_kept_in_memory),
          CASE(a_call_that_never_returns_is_not_followed_into_the_next_function),
          CASE(an_endless_function_is_read_from_its_entry), CASE(an_indirect_jump_has_two_readings),
          CASE(junk_gives_no_recipe), CASE(return_addresses_follow_calls))
