// The registers of i386. Include unwind/registers.h instead.
#pragma once

enum {
    DWARF_EAX,
    DWARF_ECX,
    DWARF_EDX,
    DWARF_EBX,
    REGISTER_SP,
    REGISTER_FP,
    DWARF_ESI,
    DWARF_EDI,
    REGISTER_PC,
    REGISTER_LINK = REGISTER_PC,
    REGISTER_COUNT,
    PRESERVED_COUNT = 5,
    RETURN_GAP = 1,
    SYSTEM_CALL_LENGTH = 2, // of the instruction
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_PC, REGISTER_FP, DWARF_EBX,
                                                             DWARF_ESI, DWARF_EDI};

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
