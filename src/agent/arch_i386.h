// i386's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_386,
    ARCH_TWIN_MACHINE = EM_X86_64,
    ARCH_RED_ZONE = 0,
    ARCH_ENTRY_FRAME = 44,
};

#define ARCH_AUDIT AUDIT_ARCH_I386
#define ARCH_THREADS_VERSION "GLIBC_2.1"

// clang-format off
#define FORWARDER(name, choose) \
    __asm__(ASM_FUNCTION(#name) \
            ".cfi_startproc\n" \
            "sub $8, %esp\n" \
            ".cfi_adjust_cfa_offset 8\n" \
            ".rept 5\n" \
            "    pushl 28(%esp)\n" \
            "    .cfi_adjust_cfa_offset 4\n" \
            ".endr\n" \
            "call " #choose "\n" \
            "add $28, %esp\n" \
            ".cfi_adjust_cfa_offset -28\n" \
            "jmp *%eax\n" \
            ".cfi_endproc\n" \
            ASM_END(#name));
// clang-format on
