#include "unwind/context.h"

enum {
    BELOW_CONTEXT = 128,
    PLACE_OF_PC = 32,
    PLACE_OF_LINK = 36
};

const struct signal_return signal_returns[] = {
    // addi r1, r1, 128; li r0, __NR_rt_sigreturn
    {0x380000ac38210080, UINT64_MAX, BELOW_CONTEXT + offsetof(ucontext_t, uc_mcontext), true},
    // QEMU's: li r0, __NR_rt_sigreturn; sc
    {0x44000002380000ac, UINT64_MAX, BELOW_CONTEXT + 16 + offsetof(ucontext_t, uc_mcontext), true},
    {0}};

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    (void)is_whole;
    for (int number = 0; number < REGISTER_PC; number++)
        registers->values[number] = context->gp_regs[number];
    registers->values[REGISTER_PC] = context->gp_regs[PLACE_OF_PC];
    registers->values[REGISTER_LINK] = context->gp_regs[PLACE_OF_LINK];
    registers->known = REGISTERS_ALL;
}
