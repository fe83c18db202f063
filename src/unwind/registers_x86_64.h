// The registers of x86-64. Include unwind/registers.h instead.
#pragma once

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
    REGISTER_PC = DWARF_RIP,
    REGISTER_LINK = REGISTER_PC,
    REGISTER_COUNT,
    PRESERVED_COUNT = 7,
    RETURN_GAP = 1,
    SYSTEM_CALL_LENGTH = 2, // of the instruction
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {
    REGISTER_PC, REGISTER_FP, DWARF_RBX, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15};

static inline unsigned register_of_column(uint64_t column)
{
    return column < REGISTER_COUNT ? (unsigned)column : REGISTER_COUNT;
}

static inline uint64_t return_address_of(uint64_t word)
{
    return word;
}

static inline uint64_t code_address_of(uint64_t pc)
{
    return pc;
}
