// The registers of MIPS. Include unwind/registers.h instead.
#pragma once

enum {
    REGISTER_SP = 29,
    REGISTER_FP,
    REGISTER_LINK,
    REGISTER_PC,
    REGISTER_COUNT,
    PRESERVED_COUNT = 2,
    RETURN_GAP = 5, // past the delay slot
    INSTRUCTION_ALIGNMENT = 4,
    SYSTEM_CALL_LENGTH = 4, // of the instruction
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_PC, REGISTER_FP};

static inline unsigned register_of_column(uint64_t column)
{
    return column < REGISTER_PC ? (unsigned)column : REGISTER_COUNT;
}

static inline uint64_t return_address_of(uint64_t word)
{
    return word;
}

static inline uint64_t code_address_of(uint64_t pc)
{
    return pc;
}
