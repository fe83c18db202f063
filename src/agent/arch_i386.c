#include "agent/port.h"
#include "base/sys.h"

enum {
    INTERRUPT_80 = 0x80cd // the vDSO has one too, for a call that is wound back
};

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    *call = (struct port_call){saved[REG_EAX], saved[REG_ECX], saved[REG_EDX]};
    return port_could_be_call(call->number) &&
           port_read_code((uintptr_t)saved[REG_EIP], SYSTEM_CALL_LENGTH) == INTERRUPT_80;
}

// The result has taken the place of the number.
bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    (void)context, (void)call;
    return false;
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_EIP] += SYSTEM_CALL_LENGTH;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_EAX] = result;
}

void arch_trap(void)
{
    __asm__ volatile("int3");
}

const struct signal_return *port_find_return(const ucontext_t *context)
{
    (void)context;
    return signal_returns;
}

void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)moved->uc_mcontext.fpregs + shift);
}

void port_enter(void (*work)(void *), void *argument, void *sp,
                const struct signal_return *way_back)
{
    (void)way_back;
    *(void **)sp = argument; // in the place of the signal's number
    __asm__ volatile("mov %0, %%esp\n"
                     "call *%1\n"
                     "mov %2, %%eax\n"
                     "int $0x80"
                     :
                     : "r"(sp), "r"(work), "i"(SYS_rt_sigreturn)
                     : "memory");
    __builtin_unreachable();
}
