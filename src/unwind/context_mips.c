#include "unwind/context.h"

#include <signal.h>
#include <sys/syscall.h>

// li v0, NUMBER; syscall
#define CALL(number) (UINT64_C(0xc) << 32 | 0x24020000 | (number))

enum {
    HEAD_SIZE = 24 // for the handler's arguments, and where that code once was
};

const struct signal_return signal_returns[] = {
    {CALL(SYS_rt_sigreturn), UINT64_MAX,
     HEAD_SIZE + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext), true},
#ifdef SYS_sigreturn
    {CALL(SYS_sigreturn), UINT64_MAX, HEAD_SIZE},
#endif
    {0}};

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    (void)is_whole;
    for (int number = 0; number < REGISTER_PC; number++)
        registers->values[number] = (uintptr_t)context->gregs[number];
    registers->values[REGISTER_PC] = (uintptr_t)context->pc;
    registers->known = REGISTERS_ALL;
}
