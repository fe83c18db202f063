#include "agent/port.h"
#include "base/sys.h"

enum {
    SC = 0x44000002,
    SCV = 0x44000001, // gives a negative result, where the other sets a flag
    PLACE_OF_PC = 32,
    PLACE_OF_FLAGS = 38,
    HAS_FAILED = 1 << 28
};

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    const unsigned long *saved = context->uc_mcontext.gp_regs;
    *call = (struct port_call){(long)saved[0], (long)saved[4], (long)saved[5]};
    uint32_t code = port_could_be_call(call->number)
                        ? port_read_code(saved[PLACE_OF_PC], SYSTEM_CALL_LENGTH)
                        : 0;
    return code == SC || code == SCV;
}

// The kernel does not keep the number.
bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    (void)context, (void)call;
    return false;
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.gp_regs[PLACE_OF_PC] += SYSTEM_CALL_LENGTH;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    unsigned long *saved = context->uc_mcontext.gp_regs;
    bool sets_flag = result < 0 && port_read_code(saved[PLACE_OF_PC] - SYSTEM_CALL_LENGTH,
                                                  SYSTEM_CALL_LENGTH) == SC;
    saved[3] = (unsigned long)(sets_flag ? -result : result);
    saved[PLACE_OF_FLAGS] =
        (saved[PLACE_OF_FLAGS] & ~(unsigned long)HAS_FAILED) | (sets_flag ? HAS_FAILED : 0);
}

void arch_trap(void)
{
    __asm__ volatile("trap");
}

void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    mcontext_t *saved = &moved->uc_mcontext;
    saved->regs = (void *)((uintptr_t)saved->regs + shift);
    if (saved->v_regs)
        saved->v_regs = (void *)((uintptr_t)saved->v_regs + shift);
}

void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back)
{
    register void *first __asm__("r3") = argument, *callee __asm__("r12") = work;
    __asm__ volatile("mr 1, %0\n"
                     "mtlr %1\n"
                     "mtctr 12\n"
                     "bctr"
                     :
                     : "r"(sp), "r"(way_back), "r"(first), "r"(callee)
                     : "ctr", "lr", "memory");
    __builtin_unreachable();
}
