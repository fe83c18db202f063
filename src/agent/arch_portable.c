// What the agent does alike on all processors but x86-64.
//
// Their system calls leave no trace in the registers. So a context at such an instruction counts as
// wound back. Should the sample have come just before the call, the worst is an EINTR for a program
// that has a signal due which asks for just that.
#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#include "agent/call_kinds.h"
#include "agent/decoding.h"
#include "agent/port.h"
#include "base/sys.h"
#include "unwind/analysis.h"

// Where the last EINTR was that the program is meant to get.
static THREAD_LOCAL uint64_t confirmed_pc, confirmed_sp;
// What the kernel's last handler was to return to. Other unwinders know that code.
static THREAD_LOCAL const void *way_back;
static THREAD_LOCAL uint16_t context_offset;

const struct decoder *decoding_load(const char *directory)
{
    (void)directory;
    return &analysis_own_decoder;
}

bool port_could_be_call(long number)
{
    return number == SYS_restart_syscall || call_is_interruptible(number, FUTEX_WAIT) ||
           call_sleep_kind(number, 0, 0) != ARCH_NO_SLEEP;
}

uint32_t port_read_code(uintptr_t address, size_t size)
{
    uint32_t code = 0;
    if (sys_range_is_readable(address, size))
        memcpy(&code, (const void *)address, size);
    return code;
}

void arch_allow_unaligned_access(const ucontext_t *context)
{
#ifdef __i386__
    enum {
        ALIGNMENT_CHECK = 1 << 18
    };
    if (context->uc_mcontext.gregs[REG_EFL] & ALIGNMENT_CHECK)
        __asm__ volatile("pushf\nandl %0, (%%esp)\npopf"
                         :
                         : "i"(~ALIGNMENT_CHECK)
                         : "cc", "memory");
#else
    (void)context;
#endif
}

bool arch_repeats_interruptible_call(const ucontext_t *context)
{
    struct port_call call;
    return port_call_ahead(context, &call) &&
           call_is_interruptible(call.number, call.second_argument);
}

bool arch_continues_sleep(const ucontext_t *context)
{
    struct port_call call;
    return port_call_ahead(context, &call) && call.number == SYS_restart_syscall;
}

void arch_interrupt_call(ucontext_t *context)
{
    port_skip_call(context);
    arch_set_call_result(context, -EINTR);
}

void arch_confirm_interruption(ucontext_t *context)
{
    struct registers registers;
    arch_read_registers(context, &registers);
    confirmed_pc = registers.values[REGISTER_PC];
    confirmed_sp = registers.values[REGISTER_SP];
}

// The result has overwritten the first argument, so no sleep can be repeated.
enum arch_sleep arch_interrupted_sleep(const ucontext_t *context, long *number)
{
    struct port_call call;
    if (!port_call_interrupted(context, &call)) {
        confirmed_pc = 0;
        return ARCH_NO_SLEEP;
    }
    struct registers registers;
    arch_read_registers(context, &registers);
    bool is_confirmed = confirmed_pc == registers.values[REGISTER_PC] &&
                        confirmed_sp == registers.values[REGISTER_SP];
    *number = call.number;
    enum arch_sleep sleep = call_sleep_kind(call.number, call.second_argument, call.third_argument);
    // The kernel can also go on with a wait for a futex that has a deadline.
    bool continues = sleep == ARCH_SLEEP_CONTINUES || (sleep && call.number == SYS_futex);
    return continues && !is_confirmed ? ARCH_SLEEP_CONTINUES : ARCH_NO_SLEEP;
}

void *arch_find_context(const void *return_address, char *sp)
{
    uint64_t code;
    memcpy(&code, (const void *)(uintptr_t)code_address_of((uintptr_t)return_address), sizeof code);
    const struct signal_return *known = context_find_return(code);
    if (!known || !known->has_ucontext)
        return NULL;
    way_back = return_address;
    context_offset = known->offset;
    return sp + known->offset - offsetof(ucontext_t, uc_mcontext);
}

// As no sleep is said to repeat, this is never needed.
void arch_repeat_call(ucontext_t *context, long call)
{
    (void)context, (void)call;
}

struct moved_call {
    int number;
    siginfo_t *info;
    ucontext_t *context;
    void *handler;
    uint64_t mask;
    arch_frame_user *user;
};

static void run_moved(void *argument)
{
    const struct moved_call *call = argument;
    call->user(call->number, call->info, call->context, call->handler, call->mask);
}

void arch_move_frame(int number, siginfo_t *info, ucontext_t *context, void *handler, uint64_t mask,
                     arch_frame_user *user)
{
    enum {
        ALIGNMENT = 64, // of the saved vector registers
        ROOM = 512      // for a red zone, as the kernel leaves it
    };
    if (!way_back || ARCH_HAS_SHADOW_STACK()) // that would still hold our callers
        return;
    struct registers registers;
    arch_read_registers(context, &registers);
    struct moved_call *call =
        (struct moved_call *)(((uintptr_t)registers.values[REGISTER_SP] - ROOM) &
                              -(uintptr_t)ALIGNMENT) -
        1;
    uintptr_t start = (uintptr_t)&context->uc_mcontext - context_offset;
    size_t size = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size - start;
    uintptr_t shift = ((uintptr_t)call - (start + size)) & -(uintptr_t)ALIGNMENT;
    memcpy((void *)(start + shift), (const void *)start, size);
    // A handler without SA_SIGINFO may have anything for `info`.
    *call = (struct moved_call){number,
                                (siginfo_t *)((uintptr_t)info + shift),
                                (ucontext_t *)((uintptr_t)context + shift),
                                handler,
                                mask,
                                user};
    port_mend_pointers(call->context, shift);
    port_enter(run_moved, call, (void *)(start + shift), way_back);
}

#ifndef __aarch64__ // without interception, no work that comes here needs much stack
void arch_call_on_stack(void (*work)(void *), void *argument, void *top)
{
    (void)top;
    work(argument);
}
#endif
