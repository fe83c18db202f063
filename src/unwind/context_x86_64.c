#include "unwind/context.h"

const struct signal_return signal_returns[] = {{0}};

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    (void)is_whole;
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers->values[number] = (uint64_t)context->gregs[places[number]];
    registers->known = REGISTERS_ALL;
}
