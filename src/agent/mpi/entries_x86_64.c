// Entries of 16 bytes each.
#include "agent/mpi/entries.h"

_Static_assert(FORMS_MAX == 640 && FORTRAN_ENTRIES == 1024 && sizeof mpi_fortran_call == 32,
               "the assembly has these numbers");

// clang-format off
__asm__(".pushsection .text\n"
        ".macro entries name, count, target\n"
        "    .balign 16\n"
        "    .globl \\name\n"
        "    .hidden \\name\n"
        "\\name:\n"
        "    .set number, 0\n"
        "    .rept \\count\n"
        "        .balign 16\n"
        "        endbr64\n"
        "        mov $number, %r11d\n"
        "        jmp \\target\n"
        "        .set number, number + 1\n"
        "    .endr\n"
        ".endm\n"

        ".cfi_startproc\n"
        "entries mpi_first_entry, 640, catch_call\n"
        "entries mpi_first_fortran_entry, 1024, note_caller\n"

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
