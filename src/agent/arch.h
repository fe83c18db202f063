// What the agent needs to know about the processor. Signal-safe.
//
// Each port's header defines:
// - ARCH_ELF_MACHINE and ARCH_AUDIT, its numbers, and ARCH_TWIN_MACHINE, that of the programs of
//   the other word size that the same kernel may run;
// - ARCH_RED_ZONE, the bytes that a function may use below the stack pointer;
// - ARCH_ENTRY_FRAME, how far the program's entry code lowers that before it calls anything;
// - FORWARDER(name, choose), a wrapper that leaves no frame, for functions that return twice,
//   never, or on another stack. It exports `name`, which calls `choose` with its first five
//   arguments and then jumps, with the arguments and the stack as it got them, to the function that
//   this returns.
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "unwind/context.h"

// Start and end a function in assembly.
#define ASM_FUNCTION(name) \
    ".pushsection .text\n.balign 16\n.globl " name "\n.type " name ", %function\n" name ":\n"
#define ASM_END(name) ".size " name ", . - " name "\n.popsection\n"

#if defined(__x86_64__)
#include "agent/arch_x86_64.h"
#elif defined(__aarch64__)
#include "agent/arch_aarch64.h"
#elif defined(__i386__)
#include "agent/arch_i386.h"
#elif defined(__arm__)
#include "agent/arch_arm.h"
#elif defined(__mips__)
#include "agent/arch_mips.h"
#elif defined(__powerpc64__)
#include "agent/arch_ppc64.h"
#endif

// Whether the kernel saves a whole ucontext_t only for a handler with SA_SIGINFO.
#if defined(__i386__) || defined(__arm__) || (defined(__mips__) && !defined(__mips64))
#define ARCH_CONTEXT_NEEDS_INFO true
#else
#define ARCH_CONTEXT_NEEDS_INFO false
#endif

// Marks the `choose` of a FORWARDER, which only assembly refers to.
#define CHOOSER __attribute__((used, visibility("hidden")))

// A handler inherits the flag that makes unaligned accesses fault. This clears it.
void arch_allow_unaligned_access(const ucontext_t *context);

static inline void arch_read_registers(const ucontext_t *context, struct registers *registers)
{
    context_read(&context->uc_mcontext, true, registers);
}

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

// In a handler: its context if the kernel called it and saved one, else NULL. Without SA_SIGINFO
// only x86-64 passes that as an argument.
#ifndef ARCH_KERNELS_CONTEXT
#define ARCH_KERNELS_CONTEXT(context) \
    arch_find_context(__builtin_return_address(0), __builtin_dwarf_cfa())
void *arch_find_context(const void *return_address, char *sp);
#endif

typedef void arch_frame_user(int number, siginfo_t *info, ucontext_t *context, void *handler,
                             uint64_t mask);
// Moves the frame of a signal from the alternate stack to the interrupted stack, and enters `user`
// there as its handler. Returns only if that cannot be done.
void arch_move_frame(int number, siginfo_t *info, ucontext_t *context, void *handler, uint64_t mask,
                     arch_frame_user *user);
// Where ARCH_CONTEXT_NEEDS_INFO: calls a handler as the kernel does without SA_SIGINFO.
void arch_call_plain_handler(void *handler, int number, mcontext_t *saved);
// Executes a breakpoint instruction.
void arch_trap(void);
// Runs `work` with its stack pointer at `top`. No signal may arrive meanwhile.
void arch_call_on_stack(void (*work)(void *), void *argument, void *top);
