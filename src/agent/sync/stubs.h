// Assembly that the entries of OpenMP and of MPI have in common on every processor.
#pragma once

#include "agent/arch.h"

// clang-format off
// A label that the agent's other files can refer to.
#define ASM_LABEL(name) ".globl " name "\n.hidden " name "\n" name ":\n"

// `count` stubs of 16 bytes, from the label `name` on. Each runs `code`, in which the assembler's
// symbol `number` counts them from 0.
#define ASM_STUBS(name, count, code) \
    ".balign 16\n" \
    ASM_LABEL(name) \
    ".set number, 0\n" \
    ".rept " #count "\n" \
    "    .balign 16\n" \
         ASM_LANDING \
         code \
    "    .set number, number + 1\n" \
    ".endr\n"
// clang-format on
