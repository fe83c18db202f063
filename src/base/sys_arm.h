// What needs the system call instruction itself. Include base/sys.h instead.
#pragma once

#define SYS_PADS_PAIRS // a 64-bit argument starts in an even register
#define SYS_OLD_IPC

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
    register long ip __asm__("ip") = number;
    // r7 may be the frame pointer, so the compiler cannot be asked for it.
    __asm__ volatile("push {r7}\n"
                     "mov r7, ip\n"
                     "svc #0\n"
                     "pop {r7}"
                     : "+r"(r0)
                     : "r"(ip), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                     : "memory");
    return r0;
}
