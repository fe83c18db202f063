// The assembly of libgomp's entries, of 32 bytes each, for the file of each processor.
#pragma once

#include "agent/sync/entries.h"
#include "agent/sync/gomp_table.h"
#include "agent/sync/stubs.h"

_Static_assert(sizeof(struct entry) == 24 && TASK_STUBS == 2048, "the assembly has these numbers");

// clang-format off
#define GOMP_ENTRY(name, version, shape, construct) "entry " #name ", " #version ", " #shape "\n"
#define GOMP_NO_ENTRY(name, version, shape, construct) \
    ".balign 32\n.skip 32\n.set offset, offset + 24\n"

// That file defines `catch_call`, and the assembler's macro `lead_to TARGET, REGISTER`, which jumps
// there with the address of `entries_table + offset` in that register. `second` is the register of
// a call's second argument, `spare` the one that `catch_call` expects, and `task` a stub's code.
#define GOMP_ENTRIES(second, spare, task) \
    ".set offset, 0\n" \
    ".macro entry name, version, shape\n" \
    "    .balign 32\n" \
    "    .globl wrapper_\\name\\().\\version\n" \
    "    .type wrapper_\\name\\().\\version, %function\n" \
    "    .symver wrapper_\\name\\().\\version, \\name@\\version\n" \
    "wrapper_\\name\\().\\version:\n" \
         ASM_LANDING \
    "    .ifc \\shape, SET\n" \
    "        lead_to gomp_set_lock, " second "\n" \
    "    .else\n" \
    "    .ifc \\shape, UNSET\n" \
    "        lead_to gomp_unset_lock, " second "\n" \
    "    .else\n" \
    "        lead_to catch_call, " spare "\n" \
    "    .endif\n" \
    "    .endif\n" \
    "    .size wrapper_\\name\\().\\version, . - wrapper_\\name\\().\\version\n" \
    "    .set offset, offset + 24\n" \
    ".endm\n" \
    ".balign 32\n" \
    ASM_LABEL("entries_first") \
    ".cfi_startproc\n" \
    GOMP_TABLE(GOMP_ENTRY, GOMP_NO_ENTRY) \
    ".balign 32\n" /* so that `entries_at` takes no stub for the last entry */ \
    ASM_STUBS("entries_first_stub", 2048, task) \
    ".cfi_endproc\n"
// clang-format on
