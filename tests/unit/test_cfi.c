#include <dwarf.h>
#include <stdlib.h>

#include "made_up_code.h"
#include "unit.h"
#include "unwind/expression.h"
#include "unwind/recipe.h"

static struct recipe recipe_at(struct cursor program, uint64_t offset)
{
    struct fde fde = {.start = CODE_START,
                      .code_alignment = 1,
                      .data_alignment = -8,
                      .return_register = REGISTER_PC,
                      .initial_program =
                          BYTES(DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset + REGISTER_PC, 1),
                      .program = program};
    struct recipe recipe;
    recipe_from_cfi(&recipe, &fde, CODE_START + offset);
    return recipe;
}

TEST(rows_apply_from_their_address_on)
{
    struct cursor program =
        BYTES(DW_CFA_advance_loc + 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset + REGISTER_FP, 2,
              DW_CFA_advance_loc + 9, DW_CFA_remember_state, DW_CFA_def_cfa_offset, 8,
              DW_CFA_restore + REGISTER_FP, DW_CFA_advance_loc1, 1, DW_CFA_restore_state);
    const int expected[][2] = {{0, 8}, {1, 16}, {9, 16}, {10, 8}, {11, 16}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        struct recipe recipe = recipe_at(program, (uint64_t)expected[i][0]);
        assert_int_equal(recipe.kind, RECIPE_SIMPLE);
        assert_int_equal(recipe.offset, expected[i][1]);
        assert_int_equal(recipe.saved[PRESERVED_FP].offset, expected[i][1] == 16 ? -16 : 0);
    }
}

TEST(each_kind_of_row_gets_its_kind_of_recipe)
{
    assert_int_equal(recipe_at(BYTES(DW_CFA_undefined, REGISTER_PC), 0).kind, RECIPE_OUTERMOST);
    assert_int_equal(recipe_at(BYTES(DW_CFA_def_cfa_register, DWARF_RBX), 0).kind, RECIPE_GENERAL);
    assert_true(
        recipe_at(BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref), 0).indirect);
    assert_int_equal(recipe_at(BYTES(DW_CFA_def_cfa_expression, 1, DW_OP_lit0), 0).kind,
                     RECIPE_INTERPRET);
    assert_int_equal(recipe_at(BYTES(DW_CFA_restore_state), 0).kind, RECIPE_NONE);
    assert_int_equal(recipe_at(BYTES(DW_CFA_def_cfa_expression, 99), 0).kind, RECIPE_NONE);
}

static bool evaluate(struct cursor expression, uint64_t pc, uint64_t *result)
{
    static const uint64_t word = 0x1122334455667788;
    struct stack_memory memory = {
        .low = 0x7000, .size = sizeof word, .displacement = (uintptr_t)&word - 0x7000};
    struct registers registers = {.values = {[REGISTER_SP] = 0x7000, [REGISTER_PC] = pc},
                                  .known = 1 << REGISTER_SP | 1 << REGISTER_PC};
    return expression_evaluate(expression, NULL, &registers, &memory, result);
}

TEST(the_expression_of_a_plt)
{
    struct cursor plt = BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
                              DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
    uint64_t cfa;
    assert_true(evaluate(plt, 0x1026, &cfa));
    assert_int_equal(cfa, 0x7008);
    assert_true(evaluate(plt, 0x102b, &cfa));
    assert_int_equal(cfa, 0x7010);
}

TEST(expressions_read_only_what_is_known)
{
    uint64_t value;
    assert_true(evaluate(BYTES(DW_OP_breg7, 0, DW_OP_deref_size, 2), 0, &value));
    assert_int_equal(value, 0x7788);
    assert_false(evaluate(BYTES(DW_OP_breg7, 1, DW_OP_deref), 0, &value));
    assert_false(evaluate(BYTES(DW_OP_breg3, 0), 0, &value));
    assert_false(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div), 0, &value));
    assert_false(evaluate(BYTES(DW_OP_skip, 0xfd, 0xff), 0, &value)); // for ever
}

// The sanitizers are the judge here.
TEST(random_bytes_are_survived)
{
    enum {
        ROUNDS = 20000,
        SIZE = 12
    };
    unsigned seed = 1, accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t bytes[SIZE];
        for (int i = 0; i < SIZE; i++)
            bytes[i] = (uint8_t)(rand_r(&seed) % (round % 2 ? 256 : 0x38));
        uint64_t value;
        accepted += recipe_at(cursor_over(bytes, SIZE), 100).kind != RECIPE_NONE;
        accepted += evaluate(cursor_over(bytes, (size_t)round % SIZE), 0, &value);
    }
    assert_in_range(accepted, 1, ROUNDS);
}

RUN_TESTS(CASE(rows_apply_from_their_address_on), CASE(each_kind_of_row_gets_its_kind_of_recipe),
          CASE(the_expression_of_a_plt), CASE(expressions_read_only_what_is_known),
          CASE(random_bytes_are_survived))
