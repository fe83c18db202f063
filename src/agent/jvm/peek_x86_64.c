#include "agent/jvm/peek.h"

#include "agent/signals.h"

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

#define READER(name, code)                                                               \
    ".globl " #name "\n.hidden " #name "\n.type " #name ", @function\n" #name ":\n" code \
    "\nret\n.size " #name ", . - " #name "\n"

// None of them touches the stack, so any can end by way of `peek_failed`.
// clang-format off
__asm__(".text\n.cfi_startproc\n"
        READER(peek_u8, "movzbl (%rdi), %eax")
        READER(peek_u16, "movzwl (%rdi), %eax")
        READER(peek_int, "movl (%rdi), %eax")
        READER(peek_word, "movq (%rdi), %rax")
        READER(peek_bytes, "movq %rdx, %rcx\nrep movsb\nmovl $1, %eax")
        READER(peek_failed, "xorl %eax, %eax")
        ".cfi_endproc\n");
// clang-format on

void peek_failed(void);

THREAD_LOCAL volatile bool peek_is_open;

static bool is_caught(int number)
{
    struct {
        sighandler_t handler;
        uint64_t flags, restorer, mask;
    } action = {0};
    SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
    return signals_unwrap_handler(action.handler) != action.handler &&
           !(action.flags & SA_RESETHAND);
}

enum peek_answer peek_begin(void)
{
    uint64_t faults = FAULTS;
    if (signals_pending() & faults)
        return PEEK_FAULT_PENDING;
    if (!is_caught(SIGSEGV) || !is_caught(SIGBUS) ||
        SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, NULL, sizeof faults))
        return PEEK_NO_HANDLER;
    peek_is_open = true;
    return PEEK_GRANTED;
}

void peek_end(void)
{
    uint64_t faults = FAULTS;
    SYS(SYS_rt_sigprocmask, SIG_BLOCK, &faults, NULL, sizeof faults);
    peek_is_open = false;
}

bool peek_recover(int number, const siginfo_t *info, ucontext_t *context)
{
    greg_t *pc = &context->uc_mcontext.gregs[REG_RIP];
    if ((uintptr_t)*pc < (uintptr_t)peek_u8 || (uintptr_t)*pc >= (uintptr_t)peek_failed ||
        !(SIGNAL_BIT(number) & FAULTS) || info->si_code <= 0)
        return false;
    *pc = (greg_t)(uintptr_t)peek_failed;
    return true;
}
