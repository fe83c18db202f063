// The registers of x86-64, by their DWARF numbers.
#pragma once

#include <stdint.h>

enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RBX,
    DWARF_RSI,
    DWARF_RDI,
    DWARF_RBP,
    DWARF_RSP,
    DWARF_R8,
    DWARF_R9,
    DWARF_R10,
    DWARF_R11,
    DWARF_R12,
    DWARF_R13,
    DWARF_R14,
    DWARF_R15,
    DWARF_RIP,
};

enum {
    REGISTER_SP = DWARF_RSP,
    REGISTER_FP = DWARF_RBP,
    REGISTER_PC = DWARF_RIP, // in a rule, the return address
    REGISTER_COUNT,
    WORD_SIZE = 8,
    SYSTEM_CALL_LENGTH = 2, // of the instruction
};

// What a caller gets back from a call: the return address, fp, and the other callee-saved ones.
enum {
    PRESERVED_PC,
    PRESERVED_FP,
    PRESERVED_COUNT = 7
};
static const uint8_t preserved_registers[PRESERVED_COUNT] = {
    REGISTER_PC, REGISTER_FP, DWARF_RBX, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15};

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; // a bit for each
};

#define REGISTERS_ALL ((UINT32_C(1) << REGISTER_COUNT) - 1)
