#include "agent/arch.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    SYSCALL_LENGTH = 2
};

void arch_read_registers(const ucontext_t *context, struct registers *registers)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers->values[number] = (uint64_t)context->uc_mcontext.gregs[places[number]];
    registers->known = REGISTERS_ALL;
}

bool arch_repeats_interruptible_call(const ucontext_t *context)
{
    // The syscall instruction leaves its own end in rcx and the flags in r11.
    const greg_t *saved = context->uc_mcontext.gregs;
    if (saved[REG_RCX] != saved[REG_RIP] + SYSCALL_LENGTH || saved[REG_R11] != saved[REG_EFL])
        return false;
    switch (saved[REG_RAX]) { // the calls that signal(7) lists as restartable, and their kin
    case SYS_futex:
        return (saved[REG_RSI] & FUTEX_CMD_MASK) == FUTEX_WAIT ||
               (saved[REG_RSI] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_ioctl:
    case SYS_open:
    case SYS_openat:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return true;
    default:
        return false;
    }
}

void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_LENGTH;
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
}
