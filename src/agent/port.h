// What arch_portable.c needs from the file of each processor but x86-64. Signal-safe.
#pragma once

#include "agent/arch.h"

#ifndef ARCH_HAS_SHADOW_STACK
#define ARCH_HAS_SHADOW_STACK() false
#endif

// A system call, as the registers of a context give it.
struct port_call {
    long number, second_argument, third_argument;
};

// False unless the context's next instruction calls the kernel.
bool port_call_ahead(const ucontext_t *context, struct port_call *call);
// False unless its last one did, has failed with EINTR, and can still be told.
bool port_call_interrupted(const ucontext_t *context, struct port_call *call);
// Moves past the instruction that calls the kernel.
void port_skip_call(ucontext_t *context);
// After a signal's frame has moved: corrects what points into it.
void port_mend_pointers(ucontext_t *moved, uintptr_t shift);
// Calls `work` as the kernel calls a handler, so that it returns to `way_back` with that `sp`.
_Noreturn void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back);
// Some bytes of the program's code; 0 if they cannot be read.
uint32_t port_read_code(uintptr_t address, size_t size);
// Whether the agent has any interest in a call of that number. It spares most samples that read.
bool port_could_be_call(long number);
