// What needs the system call instruction itself. Include base/sys.h instead.
#pragma once

enum {
    SYS_PAGE_SIZE = 4096
};

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

// One of the processor's event counters. It faults unless the kernel has allowed it.
static inline unsigned long sys_read_counter(unsigned number)
{
    unsigned low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (unsigned long)high << 32 | low;
}

// Runs `function` in a new thread, on the stack below the caller's frame. `flags` must have
// CLONE_VFORK, so that the caller sleeps until the thread ends.
static inline long sys_clone_and_wait(long flags, void (*function)(void *), void *argument)
{
    register void *r12 __asm__("r12") = function;
    register void *r13 __asm__("r13") = argument;
    long result;
    __asm__ volatile("lea -256(%%rsp), %%rsi\n" // past the red zone
                     "and $-16, %%rsi\n"
                     "syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%r13, %%rdi\n"
                     "call *%%r12\n"
                     "xor %%edi, %%edi\n"
                     "mov %[exit], %%eax\n"
                     "syscall\n"
                     "1:"
                     : "=a"(result)
                     : "a"((long)SYS_clone), "D"(flags), "r"(r12), "r"(r13), [exit] "i"(SYS_exit)
                     : "rcx", "rsi", "r11", "memory", "cc");
    return result;
}
