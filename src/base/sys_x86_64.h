// What needs the system call instruction itself. Include base/sys.h instead.
#pragma once

#include <sched.h>

static inline size_t sys_page_size(void)
{
    return 4096;
}

// A steady counter that programs may read, if the kernel's clock has this source.
#define SYS_TICKS_SOURCE "tsc"

static inline uint64_t sys_read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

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

// Runs `function` in a new task, on the stack below the caller's frame, and sleeps until that ends
// or execs. `flags` must have CLONE_VFORK, or else CLONE_CHILD_CLEARTID with all signals blocked.
static inline long sys_clone_and_wait(long flags, void (*function)(void *), void *argument)
{
    register void *r12 __asm__("r12") = function;
    register void *r13 __asm__("r13") = argument;
    int is_running = !(flags & CLONE_VFORK);
    register void *r10 __asm__("r10") = &is_running;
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
                     "1: mov %%rax, %%r12\n"
                     "js 3f\n"
                     "mov %%r10, %%rdi\n"
                     "xor %%r10d, %%r10d\n" // no timeout
                     "xor %%esi, %%esi\n"   // FUTEX_WAIT
                     "2: mov (%%rdi), %%edx\n"
                     "test %%edx, %%edx\n"
                     "jz 3f\n"
                     "mov %[futex], %%eax\n"
                     "syscall\n"
                     "jmp 2b\n"
                     "3: mov %%r12, %%rax"
                     : "=a"(result), "+D"(flags), "+r"(r10), "+r"(r12)
                     : "a"((long)SYS_clone), "r"(r13), [exit] "i"(SYS_exit), [futex] "i"(SYS_futex)
                     : "rcx", "rdx", "rsi", "r11", "memory", "cc");
    return result;
}
