// MIPS's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_MIPS,
    ARCH_TWIN_MACHINE = EM_MIPS,
    ARCH_RED_ZONE = 0,
    ARCH_ENTRY_FRAME = 40,
};

#define ARCH_THREADS_VERSION "GLIBC_2.2"

// A function finds its data by its own address, which its caller leaves in $25.
// clang-format off
#if _MIPS_SIM == _ABIO32
#define ARCH_AUDIT AUDIT_ARCH_MIPSEL
#define FORWARDER(name, choose) \
    __asm__(ASM_FUNCTION(#name) \
            ".set push\n" \
            ".set noreorder\n" \
            ".cpload $25\n" \
            "addiu $sp, $sp, -48\n" \
            "sw $31, 44($sp)\n" \
            ".irp n, 4, 5, 6, 7\n" \
            "    sw $\\n, (8 + 4 * \\n)($sp)\n" \
            ".endr\n" \
            "lw $8, 64($sp)\n" \
            "la $25, " #choose "\n" \
            "jalr $25\n" \
            "sw $8, 16($sp)\n" \
            ".irp n, 4, 5, 6, 7\n" \
            "    lw $\\n, (8 + 4 * \\n)($sp)\n" \
            ".endr\n" \
            "lw $31, 44($sp)\n" \
            "move $25, $2\n" \
            "jr $25\n" \
            "addiu $sp, $sp, 48\n" \
            ".set pop\n" \
            ASM_END(#name));
#else
#define ARCH_AUDIT AUDIT_ARCH_MIPSEL64
#define FORWARDER(name, choose) \
    __asm__(ASM_FUNCTION(#name) \
            ".set push\n" \
            ".set noreorder\n" \
            "daddiu $sp, $sp, -80\n" \
            "sd $31, 72($sp)\n" \
            ".cpsetup $25, 64, " #name "\n" \
            ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n" \
            "    sd $\\n, (8 * \\n - 32)($sp)\n" \
            ".endr\n" \
            "dla $25, " #choose "\n" \
            "jalr $25\n" \
            "nop\n" \
            ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n" \
            "    ld $\\n, (8 * \\n - 32)($sp)\n" \
            ".endr\n" \
            ".cpreturn\n" \
            "ld $31, 72($sp)\n" \
            "move $25, $2\n" \
            "jr $25\n" \
            "daddiu $sp, $sp, 80\n" \
            ".set pop\n" \
            ASM_END(#name));
#endif
// clang-format on
