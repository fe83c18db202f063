#include "agent/arch.h"

#include <errno.h>
#include <string.h>

#include "agent/call_kinds.h"
#include "base/sys.h"

enum {
    SYSCALL_LENGTH = 2,
    XSAVE_ALIGNMENT = 64,
};

void arch_allow_unaligned_access(const ucontext_t *context)
{
    enum {
        ALIGNMENT_CHECK = 1 << 18
    };
    if (context->uc_mcontext.gregs[REG_EFL] & ALIGNMENT_CHECK)
        __asm__ volatile("lea -128(%%rsp), %%rsp\n" // past the red zone
                         "pushfq\n"
                         "andl %0, (%%rsp)\n"
                         "popfq\n"
                         "lea 128(%%rsp), %%rsp"
                         :
                         : "i"(~ALIGNMENT_CHECK)
                         : "cc", "memory");
}

// The syscall instruction leaves its own end in rcx and the flags in r11.
static bool is_wound_back(const greg_t *saved)
{
    return saved[REG_RCX] == saved[REG_RIP] + SYSCALL_LENGTH && saved[REG_R11] == saved[REG_EFL];
}

bool arch_repeats_interruptible_call(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return is_wound_back(saved) && call_is_interruptible(saved[REG_RAX], saved[REG_RSI]);
}

bool arch_continues_sleep(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RAX] == SYS_restart_syscall && is_wound_back(saved);
}

void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_LENGTH;
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
}

static bool has_fresh_eintr(const greg_t *saved)
{
    return saved[REG_RAX] == -EINTR && saved[REG_RCX] == saved[REG_RIP] &&
           saved[REG_R11] == saved[REG_EFL];
}

void arch_confirm_interruption(ucontext_t *context)
{
    if (has_fresh_eintr(context->uc_mcontext.gregs))
        context->uc_mcontext.gregs[REG_RCX] = 0; // no code can rely on it after a system call
}

// The length of a move at `code` that sets up an argument, or 0 for any other instruction.
static size_t argument_move_length(const uint8_t *code)
{
    size_t prefix = (*code & 0xf0) == 0x40;
    bool extends_register = prefix && *code & 4, extends_operand = prefix && *code & 1;
    uint8_t opcode = code[prefix], operands = code[prefix + 1];
    if (opcode == 0x8b && (operands & 0xc7) == 0x44 && (extends_register || operands & 0x38))
        return prefix + 4; // mov OFFSET(%rsp), REGISTER
    if (opcode == 0x89 && operands >= 0xc0 && (extends_operand || operands & 7))
        return prefix + 2; // mov REGISTER, REGISTER
    return 0;
}

// Reads N from "mov $N, %eax", moves of arguments, "syscall". Gives -1 for any other code.
static long call_ending_at(uint64_t end)
{
    enum {
        LOAD_LENGTH = 5,
        MAX_LENGTH = 32
    };
    if (!sys_range_is_readable(end - MAX_LENGTH, MAX_LENGTH))
        return -1;
    const uint8_t *call = (const uint8_t *)end - SYSCALL_LENGTH;
    if (call[0] != 0x0f || call[1] != 0x05)
        return -1;
    for (const uint8_t *load = call - LOAD_LENGTH; (uintptr_t)load >= end - MAX_LENGTH; load--) {
        const uint8_t *next = load + LOAD_LENGTH;
        while (next < call && argument_move_length(next))
            next += argument_move_length(next);
        if (load[0] == 0xb8 && !load[3] && !load[4] && next == call)
            return load[1] | load[2] << 8;
    }
    return -1;
}

enum arch_sleep arch_interrupted_sleep(const ucontext_t *context, long *call)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    if (!has_fresh_eintr(saved))
        return ARCH_NO_SLEEP;
    *call = call_ending_at((uint64_t)saved[REG_RIP]);
    return call_sleep_kind(*call, saved[REG_RSI], saved[REG_RDX]);
}

void arch_repeat_call(ucontext_t *context, long call)
{
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_LENGTH;
    context->uc_mcontext.gregs[REG_RAX] = call;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); // does nothing without one
    return pointer;
}

void arch_move_frame(int number, siginfo_t *info, ucontext_t *context, void *handler, uint64_t mask,
                     arch_frame_user *user)
{
    if (has_shadow_stack()) // it would still hold our callers
        return;
    char *start = (char *)context - sizeof(void *); // the address of the restorer
    char *end = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    uintptr_t new_end = (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - ARCH_RED_ZONE;
    uintptr_t shift = (new_end - (uintptr_t)end) & -(uintptr_t)XSAVE_ALIGNMENT;
    memcpy((void *)((uintptr_t)start + shift), start, (size_t)(end - start));
    ucontext_t *moved = (ucontext_t *)((uintptr_t)context + shift);
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (void *)((uintptr_t)moved->uc_mcontext.fpregs + shift);
    register uint64_t r8 __asm__("r8") = mask;
    __asm__ volatile("lea -8(%%rdx), %%rsp\n"
                     "jmp *%%rax"
                     :
                     : "D"(number), "S"((uintptr_t)info + shift), "d"(moved), "c"(handler), "r"(r8),
                       "a"(user)
                     : "memory");
    __builtin_unreachable();
}

void arch_trap(void)
{
    __asm__ volatile("int3");
}

__attribute__((naked)) NO_CANARY void arch_call_on_stack(void (*work)(void *)
                                                             __attribute__((unused)),
                                                         void *argument __attribute__((unused)),
                                                         void *top __attribute__((unused)))
{
    __asm__("push %rbp\n"
            "mov %rsp, %rbp\n"
            "and $-16, %rdx\n"
            "mov %rdx, %rsp\n"
            "xchg %rdi, %rsi\n"
            "call *%rsi\n"
            "leave\n"
            "ret");
}
