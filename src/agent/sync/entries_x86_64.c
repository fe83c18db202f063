#include "agent/sync/entries.h"

#include "agent/sync/gomp_table.h"

enum {
    ENTRY_SIZE = 32,
    STUB_SIZE = 16
};

#define X(name, version, shape, construct) {#name, #version, SHAPE_##shape, CONSTRUCT_##construct},
__attribute__((used)) static const struct entry table[] = {GOMP_TABLE(X)};
#undef X

_Static_assert(sizeof *table == 24 && TASK_STUBS == 2048, "the assembly has these numbers");

// clang-format off
#define X(name, version, shape, construct) "entry " #name ", " #version ", " #shape "\n"
__asm__(".pushsection .text\n"
        ".set offset, 0\n"
        ".macro entry name, version, shape\n"
        "    .balign 32\n"
        "    .globl wrapper_\\name\\().\\version\n"
        "    .type wrapper_\\name\\().\\version, @function\n"
        "    .symver wrapper_\\name\\().\\version, \\name@\\version\n"
        "wrapper_\\name\\().\\version:\n"
        "    endbr64\n"
        "    .ifc \\shape, SET\n"
        "        lea table + offset(%rip), %rsi\n"
        "        jmp gomp_set_lock\n"
        "    .else\n"
        "    .ifc \\shape, UNSET\n"
        "        lea table + offset(%rip), %rsi\n"
        "        jmp gomp_unset_lock\n"
        "    .else\n"
        "        lea table + offset(%rip), %r11\n"
        "        jmp catch_call\n"
        "    .endif\n"
        "    .endif\n"
        "    .size wrapper_\\name\\().\\version, . - wrapper_\\name\\().\\version\n"
        "    .set offset, offset + 24\n"
        ".endm\n"
        ".macro function name\n"
        "    .globl \\name\n"
        "    .hidden \\name\n"
        "\\name:\n"
        ".endm\n"

        ".balign 32\n"
        "function entries_first\n"
        ".cfi_startproc\n"
        GOMP_TABLE(X)
        ".balign 16\n"
        "function entries_first_stub\n"
        ".set number, 0\n"
        ".rept 2048\n"
        "    .balign 16\n"
        "    endbr64\n"
        "    mov $number, %esi\n"
        "    jmp gomp_run_task\n"
        "    .set number, number + 1\n"
        ".endr\n"
        ".cfi_endproc\n"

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
        "function entries_call_body\n"
        ".cfi_startproc\n"
        "    push %rax\n"
        "    .cfi_def_cfa_offset 16\n"
        "    call *%rsi\n"
        "function entries_body_return\n"
        "    pop %rax\n"
        "    .cfi_def_cfa_offset 8\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");
#undef X
// clang-format on

extern const char entries_first[], entries_first_stub[];

uint64_t entries_task_stub(uint32_t number)
{
    return (uintptr_t)entries_first_stub + (uint64_t)number * STUB_SIZE;
}

const struct entry *entries_at(uint64_t address)
{
    uint64_t index = (address - (uintptr_t)entries_first) / ENTRY_SIZE;
    return index < sizeof table / sizeof *table ? &table[index] : NULL;
}
