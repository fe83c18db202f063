// 64-bit PowerPC's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_PPC64,
    ARCH_TWIN_MACHINE = EM_NONE,
    ARCH_RED_ZONE = 288,
    ARCH_ENTRY_FRAME = 256, // with the frame that the loader leaves
};

#define ARCH_AUDIT AUDIT_ARCH_PPC64LE

// A function finds its data by its own address, which its caller leaves in r12.
// clang-format off
#define FORWARDER(name, choose) \
    __asm__(ASM_FUNCTION(#name) \
            ".cfi_startproc\n" \
            "addis 2, 12, .TOC. - " #name "@ha\n" \
            "addi 2, 2, .TOC. - " #name "@l\n" \
            ".localentry " #name ", . - " #name "\n" \
            "mflr 0\n" \
            "std 0, 16(1)\n" \
            "stdu 1, -96(1)\n" \
            ".cfi_def_cfa_offset 96\n" \
            ".cfi_offset 65, 16\n" \
            ".irp n, 3, 4, 5, 6, 7, 8, 9, 10\n" \
            "    std \\n, (8 * \\n + 8)(1)\n" \
            ".endr\n" \
            "bl " #choose "\n" \
            "nop\n" \
            "mr 12, 3\n" \
            ".irp n, 3, 4, 5, 6, 7, 8, 9, 10\n" \
            "    ld \\n, (8 * \\n + 8)(1)\n" \
            ".endr\n" \
            "addi 1, 1, 96\n" \
            ".cfi_def_cfa_offset 0\n" \
            "ld 0, 16(1)\n" \
            "mtlr 0\n" \
            ".cfi_restore 65\n" \
            "mtctr 12\n" \
            "bctr\n" \
            ".cfi_endproc\n" \
            ASM_END(#name));
// clang-format on
