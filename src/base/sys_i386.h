// What needs the system call instruction itself. Include base/sys.h instead.
#pragma once

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    // No register is left for the compiler to give, and ebp may be its frame pointer.
    long pair[] = {number, f}, result;
    __asm__ volatile("push %%ebp\n"
                     "mov 4(%%eax), %%ebp\n"
                     "mov (%%eax), %%eax\n"
                     "int $0x80\n"
                     "pop %%ebp"
                     : "=a"(result)
                     : "a"(pair), "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                     : "memory");
    return result;
}
