#include "unwind/recipe.h"

#include <dwarf.h>

struct saved recipe_saved(enum saved_how how, unsigned base, int64_t offset)
{
    if (offset != (int16_t)offset)
        return (struct saved){.how = SAVED_LOST};
    return (struct saved){.how = how, .base = (uint8_t)base, .offset = (int16_t)offset};
}

void recipe_classify(struct recipe *recipe)
{
    const struct saved *pc = &recipe->saved[PRESERVED_PC], *fp = &recipe->saved[PRESERVED_FP];
    bool simple = !recipe->indirect &&
                  (recipe->base == REGISTER_SP || recipe->base == REGISTER_FP) &&
                  pc->how == SAVED_AT_CFA && (HAS_LINK_REGISTER || pc->offset == -WORD_SIZE) &&
                  (fp->how == SAVED_SAME || fp->how == SAVED_AT_CFA);
    recipe->kind = simple ? RECIPE_SIMPLE : RECIPE_GENERAL;
}

// Takes "register plus offset" from the start of an expression.
static bool take_register_offset(struct cursor *expression, uint8_t *base, int64_t *offset)
{
    *base = (uint8_t)(cursor_byte(expression) - DW_OP_breg0);
    *offset = cursor_sleb(expression);
    return !expression->failed && *base < REGISTER_PC;
}

static bool convert_cfa(struct recipe *recipe, const struct cfi_rule *rule)
{
    int64_t offset = 0;
    if (rule->how == CFI_IN_REGISTER) {
        recipe->base = rule->base;
        offset = rule->offset;
    } else if (rule->how == CFI_IS_EXPRESSION) {
        // The one expression that GCC writes: for functions that realign their stack.
        struct cursor expression = cfi_expression(rule);
        if (!take_register_offset(&expression, &recipe->base, &offset) ||
            cursor_byte(&expression) != DW_OP_deref || cursor_left(&expression))
            return false;
        recipe->indirect = true;
    } else {
        return false;
    }
    recipe->offset = (int32_t)offset;
    return recipe->offset == offset;
}

static bool convert_saved(struct saved *saved, const struct cfi_rule *rule)
{
    switch (rule->how) {
    case CFI_SAME:
        return true;
    case CFI_UNDEFINED:
        saved->how = SAVED_LOST;
        return true;
    case CFI_IN_REGISTER:
        *saved = recipe_saved(SAVED_IN_REGISTER, rule->base, 0);
        return true;
    case CFI_AT_OFFSET:
        *saved = recipe_saved(SAVED_AT_CFA, 0, rule->offset);
        return saved->how != SAVED_LOST;
    case CFI_AT_EXPRESSION: {
        struct cursor expression = cfi_expression(rule);
        uint8_t base;
        int64_t offset;
        if (!take_register_offset(&expression, &base, &offset) || cursor_left(&expression))
            return false;
        *saved = recipe_saved(SAVED_AT_REGISTER, base, offset);
        return saved->how != SAVED_LOST;
    }
    default:
        return false;
    }
}

// The CFI of glibc's lazy binding on AArch64 leaves out the two words that the stub has pushed.
static void include_pushed_link(struct recipe *recipe)
{
#ifdef __aarch64__
    struct saved *pc = &recipe->saved[PRESERVED_PC];
    if (pc->how == SAVED_AT_CFA && pc->offset == WORD_SIZE &&
        recipe->saved[PRESERVED_FP].how == SAVED_SAME) {
        recipe->offset += 2 * WORD_SIZE;
        pc->offset = -WORD_SIZE;
    }
#else
    (void)recipe;
#endif
}

void recipe_from_cfi(struct recipe *recipe, const struct fde *fde, uint64_t link_address)
{
    *recipe = (struct recipe){.kind = RECIPE_NONE};
    struct cfi_row row;
    if (!cfi_row_at(fde, link_address, &row))
        return;
    if (row.registers[REGISTER_PC].how == CFI_UNDEFINED) {
        recipe->kind = RECIPE_OUTERMOST;
        return;
    }
    bool fits = !fde->signal_frame && row.registers[REGISTER_SP].how == CFI_SAME &&
                convert_cfa(recipe, &row.cfa);
    for (int i = 0; fits && i < PRESERVED_COUNT; i++)
        fits = convert_saved(&recipe->saved[i], &row.registers[preserved_registers[i]]);
    include_pushed_link(recipe);
    if (fits)
        recipe_classify(recipe);
    else
        *recipe = (struct recipe){.kind = RECIPE_INTERPRET};
}
