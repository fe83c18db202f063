// What needs the system call instruction itself. Include base/sys.h instead.
#pragma once

#define SYS_SIGNAL_WORDS 2 // of 64 bits, in the kernel's masks

#if _MIPS_SIM == _ABIO32
#define SYS_PADS_PAIRS // a 64-bit argument starts in an even register
#define SYS_LACKS_WIDE_ATOMICS
#else
#define SYS_OLD_IPC
#endif

__attribute__((noinline, unused)) static long sys_call(long number, long a, long b, long c, long d,
                                                       long e, long f)
{
    // This makes its CFI go by the frame pointer, which stays right when the stack pointer moves.
    void *volatile room = __builtin_alloca(1);
    (void)room;
    register long v0 __asm__("$2") = number, a0 __asm__("$4") = a, a1 __asm__("$5") = b;
    register long a2 __asm__("$6") = c, a3 __asm__("$7") = d, t0 __asm__("$8") = e;
    register long t1 __asm__("$9") = f;
    __asm__ volatile(
#if _MIPS_SIM == _ABIO32 // the last two go on the stack
        "addiu $sp, $sp, -32\n"
        "sw $8, 16($sp)\n"
        "sw $9, 20($sp)\n"
        "syscall\n"
        "addiu $sp, $sp, 32"
#else
        "syscall"
#endif
        : "+r"(v0), "+r"(a3), "+r"(t0), "+r"(t1)
        : "r"(a0), "r"(a1), "r"(a2)
        : "$1", "$3", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25", "hi", "lo", "memory");
    return a3 ? -v0 : v0;
}
