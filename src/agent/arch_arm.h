// 32-bit Arm's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_ARM,
    ARCH_TWIN_MACHINE = EM_AARCH64,
    ARCH_RED_ZONE = 0,
    ARCH_ENTRY_FRAME = 8,
};

#define ARCH_AUDIT AUDIT_ARCH_ARM

// The compiler names the instruction set before each function of its own.
// clang-format off
#define FORWARDER(name, choose) \
    __asm__(".arm\n" \
            ASM_FUNCTION(#name) \
            "push {r0-r4, lr}\n" \
            "ldr ip, [sp, #24]\n" \
            "str ip, [sp, #-8]!\n" \
            "bl " #choose "\n" \
            "add sp, sp, #8\n" \
            "mov ip, r0\n" \
            "pop {r0-r4, lr}\n" \
            "bx ip\n" \
            ASM_END(#name));
// clang-format on
