#include "agent/port.h"
#include "base/sys.h"

enum {
    SYSCALL = 0xc,
    RESULT = 2, // and the number
    HAS_FAILED = 7
};

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    *call = (struct port_call){(long)saved[RESULT], (long)saved[5], (long)saved[6]};
    return port_could_be_call(call->number) &&
           port_read_code((uintptr_t)context->uc_mcontext.pc, SYSTEM_CALL_LENGTH) == SYSCALL;
}

// The result has taken the place of the number.
bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    (void)context, (void)call;
    return false;
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.pc += SYSTEM_CALL_LENGTH;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[RESULT] = (greg_t)(result < 0 ? -result : result);
    context->uc_mcontext.gregs[HAS_FAILED] = result < 0;
}

void arch_trap(void)
{
    __asm__ volatile("break");
}

void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    (void)moved, (void)shift;
}

void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back)
{
    register void *first __asm__("$4") = argument, *callee __asm__("$25") = work;
    register const void *top __asm__("$5") = sp, *link __asm__("$6") = way_back;
    __asm__ volatile("move $sp, $5\n"
                     "move $31, $6\n"
                     "jr $25"
                     :
                     : "r"(first), "r"(callee), "r"(top), "r"(link)
                     : "memory");
    __builtin_unreachable();
}

void arch_call_plain_handler(void *handler, int number, mcontext_t *saved)
{
    ((void (*)(int, int, mcontext_t *))handler)(number, 0, saved);
}
