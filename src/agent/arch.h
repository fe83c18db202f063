// What the agent needs to know about the processor. Signal-safe.
#pragma once

#include <elf.h>
#include <linux/audit.h>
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

#define ARCH_AUDIT AUDIT_ARCH_X86_64

// A handler inherits the flag that makes unaligned accesses fault. This clears it.
void arch_allow_unaligned_access(const ucontext_t *context);
void arch_read_registers(const ucontext_t *context, struct registers *registers);
// Whether the kernel has wound the context back, to repeat a call that another signal's handler
// without SA_RESTART would have ended.
bool arch_repeats_interruptible_call(const ucontext_t *context);
// Whether it has wound the context back to go on with a sleep, through restart_syscall.
bool arch_continues_sleep(const ucontext_t *context);
// Makes such a call fail with EINTR instead.
void arch_interrupt_call(ucontext_t *context);

enum arch_sleep {
    ARCH_NO_SLEEP,
    ARCH_SLEEP_REPEATS,   // the same call again ends at the same time
    ARCH_SLEEP_CONTINUES, // only restart_syscall does
};

// Whether the context has just got an unconfirmed EINTR from a call that the kernel restarts when
// no handler runs. The kernel does not tell which call it was, so that must show in the code.
enum arch_sleep arch_interrupted_sleep(const ucontext_t *context, long *call);
// Marks an EINTR in the context, if there is one, as one that the program is meant to get.
void arch_confirm_interruption(ucontext_t *context);
void arch_repeat_call(ucontext_t *context, long call);
void arch_set_call_result(ucontext_t *context, long result);

// In a handler: the kernel puts the context right above the return address.
#define ARCH_CALLED_BY_KERNEL(context) \
    ((void **)__builtin_frame_address(0) + 2 == (void **)(context))

typedef void arch_frame_user(int number, siginfo_t *info, ucontext_t *context, void *handler,
                             uint64_t mask);
// Whether the kernel went to the alternate stack for this signal.
bool arch_frame_changed_stacks(const ucontext_t *context);
// Moves such a signal's frame to the interrupted stack, and enters `user` there as its handler.
// Returns only if that cannot be done.
void arch_move_frame(int number, siginfo_t *info, ucontext_t *context, void *handler, uint64_t mask,
                     arch_frame_user *user);
// Executes a breakpoint instruction.
void arch_trap(void);
// Runs `work` with its stack pointer at `top`. No signal may arrive meanwhile.
void arch_call_on_stack(void (*work)(void *), void *argument, void *top);
