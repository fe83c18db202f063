#include "agent/mpi/entries.h"

#define LEAD_TO(target) "mov w9, number\nb " target "\n"

// clang-format off
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".cfi_startproc\n"
        MPI_ENTRIES(LEAD_TO("catch_call"), LEAD_TO("note_caller"))

        "note_caller:\n"
        "    mrs x10, tpidr_el0\n"
        "    adrp x11, :gottprel:mpi_fortran_call\n"
        "    ldr x11, [x11, :gottprel_lo12:mpi_fortran_call]\n"
        "    add x10, x10, x11\n"
        "    mov x11, sp\n"
        "    stp x30, x11, [x10]\n"
        "    add x11, x9, 1\n"
        "    stp x29, x11, [x10, 16]\n"
        "    adrp x10, mpi_fortran_targets\n"
        "    add x10, x10, :lo12:mpi_fortran_targets\n"
        "    ldr x16, [x10, x9, lsl 3]\n"
        "    br x16\n"

        // Lays out a `struct caught`, a word above the stack pointer.
        ".balign 16\n"
        "catch_call:\n"
        "    stp xzr, xzr, [sp, -96]!\n"
        "    .cfi_def_cfa_offset 96\n"
        "    stp x0, x1, [sp, 16]\n"
        "    stp x2, x3, [sp, 32]\n"
        "    stp x4, x5, [sp, 48]\n"
        "    stp x29, x30, [sp, 64]\n"
        "    .cfi_offset x29, -32\n"
        "    .cfi_offset x30, -24\n"
        "    stp x6, x7, [sp, 80]\n"
        "    add x29, sp, 64\n"
        "    add x0, sp, 8\n"
        "    mov w1, w9\n"
        "    bl mpi_dispatch\n"
        "    ldp x29, x30, [sp, 64]\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    add sp, sp, 96\n"
        "    .cfi_def_cfa_offset 0\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");
// clang-format on
