#include "agent/mpi/entries.h"

#define LEAD_TO(target) "mov $number, %r11d\njmp " target "\n"

// clang-format off
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".cfi_startproc\n"
        MPI_ENTRIES(LEAD_TO("catch_call"), LEAD_TO("note_caller"))

        "note_caller:\n"
        "    mov mpi_fortran_call@gottpoff(%rip), %r10\n"
        "    mov (%rsp), %rax\n"
        "    mov %rax, %fs:(%r10)\n"
        "    lea 8(%rsp), %rax\n"
        "    mov %rax, %fs:8(%r10)\n"
        "    mov %rbp, %fs:16(%r10)\n"
        "    lea 1(%r11), %rax\n"
        "    mov %rax, %fs:24(%r10)\n"
        "    lea mpi_fortran_targets(%rip), %r10\n"
        "    xor %eax, %eax\n" // no argument is in a vector register
        "    jmp *(%r10, %r11, 8)\n"

        // Lays out a `struct caught`.
        ".balign 16\n"
        "catch_call:\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    .irp register, r9, r8, rcx, rdx, rsi, rdi\n"
        "        push %\\register\n"
        "    .endr\n"
        "    push $0\n"
        "    mov %rsp, %rdi\n"
        "    push %rax\n" // aligns the stack
        "    mov %r11d, %esi\n"
        "    call mpi_dispatch\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_restore %rbp\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");
// clang-format on
