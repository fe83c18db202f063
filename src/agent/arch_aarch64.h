// AArch64's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_TWIN_MACHINE = EM_ARM,
    ARCH_RED_ZONE = 0,
    ARCH_ENTRY_FRAME = 0,
    // For the entries of OpenMP and MPI.
    ARCH_SPILLED_WORDS = 2,
    ARCH_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    ARCH_DATA_SLOT = R_AARCH64_GLOB_DAT,
    ARCH_ADDRESS_SLOT = R_AARCH64_ABS64,
};

#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ASM_LANDING "hint 34\n" // bti c

// clang-format off
#define FORWARDER(name, choose) \
    __asm__(ASM_FUNCTION(#name) \
            ".cfi_startproc\n" \
            ASM_LANDING \
            "stp x29, x30, [sp, -80]!\n" \
            ".cfi_def_cfa_offset 80\n" \
            ".cfi_offset x30, -72\n" \
            "stp x0, x1, [sp, 16]\n" \
            "stp x2, x3, [sp, 32]\n" \
            "stp x4, x5, [sp, 48]\n" \
            "stp x6, x7, [sp, 64]\n" \
            "bl " #choose "\n" \
            "mov x16, x0\n" \
            "ldp x0, x1, [sp, 16]\n" \
            "ldp x2, x3, [sp, 32]\n" \
            "ldp x4, x5, [sp, 48]\n" \
            "ldp x6, x7, [sp, 64]\n" \
            "ldp x29, x30, [sp], 80\n" \
            ".cfi_def_cfa_offset 0\n" \
            ".cfi_restore x30\n" \
            "br x16\n" \
            ".cfi_endproc\n" \
            ASM_END(#name));
// clang-format on

#define ARCH_HAS_SHADOW_STACK arch_has_shadow_stack
static inline bool arch_has_shadow_stack(void)
{
    register unsigned long absent __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(absent)); // chkfeat, which clears the bit if there is one
    return !absent;
}
