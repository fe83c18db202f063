// Samples are taken on an alternate stack, since the kernel's signal frame alone overflows a small
// one. The program sees only the alternate stack that it set.
#pragma once

#include <signal.h>
#include <stdbool.h>

// A multiple of the page size.
size_t signal_stack_size(void);
// For the calling thread, with all signals blocked.
void signal_stack_install(const stack_t *stack);
// False if the stack is in use, and so must not be given to another thread.
bool signal_stack_remove(void);
// Gives the kernel the program's choice again, and changes no memory.
void signal_stack_give_back(void);
// Whether `stack` is ours, in a thread that has none as far as the program knows.
bool signal_stack_is_only_ours(const stack_t *stack);
