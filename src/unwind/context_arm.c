#include "unwind/context.h"

#include <signal.h>
#include <string.h>

enum {
    PLAIN = offsetof(ucontext_t, uc_mcontext),
    WITH_INFO = sizeof(siginfo_t) + PLAIN,
    IN_THUMB = 1 << 5
};

// Each puts __NR_sigreturn or __NR_rt_sigreturn into r7, and calls the kernel.
const struct signal_return signal_returns[] = {
    {0xef000000e3a07077, 0xff000000ffffffff, PLAIN},
    {0xef000000e3a070ad, 0xff000000ffffffff, WITH_INFO, true},
    {0xdf000777f04f, 0xffffffffffff, PLAIN},
    {0xdf0007adf04f, 0xffffffffffff, WITH_INFO, true},
    {0xdf002777, 0xffffffff, PLAIN},
    {0xdf0027ad, 0xffffffff, WITH_INFO, true},
    {0}};

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    (void)is_whole;
    uint32_t words[REGISTER_COUNT];
    memcpy(words, (const char *)context + offsetof(mcontext_t, arm_r0), sizeof words);
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers->values[number] = words[number];
    registers->values[REGISTER_PC] |= (context->arm_cpsr & IN_THUMB) != 0;
    registers->known = REGISTERS_ALL;
}
