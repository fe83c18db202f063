// Takes a stack in which native code and Java take turns. Signal-safe, after `peek_begin`.
#pragma once

#include "agent/stack.h"

// As `stack_capture`. `thread` is the JVM's record of the calling thread, or 0.
bool walk_with_java(struct stack *stack, const struct registers *registers, uintptr_t thread);
// Takes only the native frames inside those, and so needs no `peek_begin`.
bool walk_up_to_java(struct stack *stack, const struct registers *registers);
// Puts a frame of that name around all the others of a stack that has been taken.
bool walk_add_outermost(struct stack *stack, const char *label);
