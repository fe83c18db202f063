// Evaluates the DWARF expressions that call frame information may hold. Signal-safe.
#pragma once

#include "base/cursor.h"
#include "unwind/registers.h"
#include "unwind/stack_memory.h"

// `pushed` is the stack's first value, or NULL. False for a damaged or endless expression, an
// unknown register, or memory that cannot be read.
bool expression_evaluate(struct cursor expression, const uint64_t *pushed,
                         const struct registers *registers, struct stack_memory *memory,
                         uint64_t *result);
