#include "unwind/context.h"

#include <signal.h>

// The handler's arguments lie first.
const struct signal_return signal_returns[] = {
    // mov $__NR_rt_sigreturn, %eax; int $0x80
    {0x80cd000000adb8, 0xffffffffffffff,
     3 * WORD_SIZE + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext), true},
    // pop %eax; mov $__NR_sigreturn, %eax; int $0x80
    {0x80cd00000077b858, UINT64_MAX, WORD_SIZE},
    {0}};

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    static const uint8_t places[REGISTER_COUNT] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP,
                                                   REG_EBP, REG_ESI, REG_EDI, REG_EIP};
    (void)is_whole;
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers->values[number] = (uint32_t)context->gregs[places[number]];
    registers->known = REGISTERS_ALL;
}
