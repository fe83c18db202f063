// What the agent needs to know about the processor. Signal-safe.
#pragma once

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "unwind/registers.h"

#if !defined(__x86_64__)
#error "Sonde's agent supports x86-64 only"
#endif

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_RED_ZONE = 128,
    // How far the program's entry code lowers the stack pointer before it calls anything.
    ARCH_ENTRY_FRAME = 16,
};

void arch_read_registers(const ucontext_t *context, struct registers *registers);
// Whether the kernel has wound the context back, to repeat a call that another signal's handler
// without SA_RESTART would have ended.
bool arch_repeats_interruptible_call(const ucontext_t *context);
// Makes that call fail with EINTR instead.
void arch_interrupt_call(ucontext_t *context);
