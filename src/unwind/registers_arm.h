// The registers of 32-bit Arm. Include unwind/registers.h instead.
#pragma once

enum {
    REGISTER_FP = 7,      // in Thumb code
    REGISTER_ARM_FP = 11, // in the rest
    REGISTER_SP = 13,
    REGISTER_LINK,
    REGISTER_PC, // is odd in Thumb code
    REGISTER_COUNT,
    PRESERVED_COUNT = 3,
    RETURN_GAP = 1,
    INSTRUCTION_ALIGNMENT = 2,
    SYSTEM_CALL_LENGTH = 2, // of the instruction, or of its second half
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_PC, REGISTER_FP,
                                                             REGISTER_ARM_FP};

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
    return pc & ~UINT64_C(1);
}
