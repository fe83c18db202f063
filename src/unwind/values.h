// Follows steps, and knows each register in terms of those at the start. Signal-safe.
#pragma once

#include "unwind/recipe.h"
#include "unwind/steps.h"

enum term_kind {
    TERM_UNKNOWN,
    TERM_NUMBER, // `offset`
    TERM_SUM,    // the first value of `base`, plus that
    TERM_LOADED, // the word that was at such a sum at the start
};

struct term {
    uint8_t kind, base;
    int32_t offset;
};

enum {
    MAX_SLOTS = 8
};

struct values {
    struct term registers[REGISTER_COUNT];
    struct term loaded_sp; // where that came from, if the stack pointer was loaded
    struct stack_slot {
        struct term place, content;
    } slots[MAX_SLOTS];
    uint8_t slot_count;
};

void values_init(struct values *values);
// Includes what a call does to the link register.
void values_apply(struct values *values, const struct steps *steps);
// The recipe of the frame at the start, if the steps have led to a return to that register.
bool values_recipe_at_return(const struct values *values, unsigned through, struct recipe *recipe);
// That of the frame now, if the start was its function's.
bool values_recipe_since_entry(const struct values *values, bool prefers_fp, struct recipe *recipe);

static inline bool term_is_first(struct term term, unsigned number)
{
    return term.kind == TERM_SUM && term.base == number && !term.offset;
}
