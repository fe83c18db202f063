#include "agent/sync/gomp_entries.h"

// clang-format off
__asm__(".pushsection .text\n"
        ".macro lead_to target, register\n"
        "    lea entries_table + offset(%rip), %\\register\n"
        "    jmp \\target\n"
        ".endm\n"
        GOMP_ENTRIES("rsi", "r11", "mov $number, %esi\njmp gomp_run_task\n")

        // Lays out a `struct call`.
        ".balign 16\n"
        "catch_call:\n"
        ".cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    .irp register, r9, r8, rcx, rdx, rsi, rdi\n"
        "        push %\\register\n"
        "    .endr\n"
        "    mov %rsp, %rdi\n"
        "    mov %r11, %rsi\n"
        "    call gomp_dispatch\n"
        "    test %rdx, %rdx\n"
        "    jnz 1f\n"
        "    .cfi_remember_state\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_restore %rbp\n"
        "    ret\n"
        "    .cfi_restore_state\n"
        "1:  mov %rdx, %r11\n"
        "    .irp register, rdi, rsi, rdx, rcx, r8, r9, rbp\n"
        "        pop %\\register\n"
        "    .endr\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_restore %rbp\n"
        "    xor %eax, %eax\n" // no argument is in a vector register
        "    jmp *%r11\n"
        ".cfi_endproc\n"

        ".balign 16\n"
        ASM_LABEL("entries_call_body")
        ".cfi_startproc\n"
        "    push %rax\n"
        "    .cfi_def_cfa_offset 16\n"
        "    call *%rsi\n"
        ASM_LABEL("entries_body_return")
        "    pop %rax\n"
        "    .cfi_def_cfa_offset 8\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");
// clang-format on
