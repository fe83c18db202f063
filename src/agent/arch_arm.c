#include <errno.h>

#include "agent/port.h"

enum {
    IN_THUMB = 1 << 5
};

static uintptr_t length_of_call(const ucontext_t *context)
{
    return context->uc_mcontext.arm_cpsr & IN_THUMB ? 2 : 4;
}

static bool read_call(const ucontext_t *context, uintptr_t address, struct port_call *call)
{
    const mcontext_t *saved = &context->uc_mcontext;
    *call = (struct port_call){(long)saved->arm_r7, (long)saved->arm_r1, (long)saved->arm_r2};
    size_t length = length_of_call(context);
    return port_could_be_call(call->number) &&
           port_read_code(address, length) == (length == 2 ? 0xdf00 : 0xef000000);
}

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    return read_call(context, context->uc_mcontext.arm_pc, call);
}

bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    return (long)context->uc_mcontext.arm_r0 == -EINTR &&
           read_call(context, context->uc_mcontext.arm_pc - length_of_call(context), call);
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.arm_pc += length_of_call(context);
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.arm_r0 = (unsigned long)result;
}

void arch_trap(void)
{
    __asm__ volatile("bkpt #0");
}

void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    (void)moved, (void)shift;
}

void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back)
{
    register void *r0 __asm__("r0") = argument, *r1 __asm__("r1") = sp, *r2 __asm__("r2") = work;
    register const void *r3 __asm__("r3") = way_back;
    __asm__ volatile("mov sp, r1\n"
                     "mov lr, r3\n"
                     "bx r2"
                     :
                     : "r"(r0), "r"(r1), "r"(r2), "r"(r3)
                     : "memory");
    __builtin_unreachable();
}

void arch_call_plain_handler(void *handler, int number, mcontext_t *saved)
{
    (void)saved;
    ((sighandler_t)handler)(number);
}
