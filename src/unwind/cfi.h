// Runs a function's call frame instructions up to one address. Signal-safe.
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/registers.h"

enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     // stored at the CFA plus `offset`
    CFI_IS_OFFSET,     // equal to the CFA plus `offset`
    CFI_IN_REGISTER,   // equal to `base` plus `offset`
    CFI_AT_EXPRESSION, // stored where the expression says
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    uint8_t how, base;
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

// How to get the caller's registers. The CFA is the caller's stack pointer.
struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[REGISTER_COUNT];
};

// False if the instructions are damaged, or use something that is not known here.
bool cfi_row_at(const struct fde *fde, uint64_t link_address, struct cfi_row *row);

static inline struct cursor cfi_expression(const struct cfi_rule *rule)
{
    return cursor_over(rule->expression, rule->expression_size);
}
