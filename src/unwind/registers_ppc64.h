// The registers of 64-bit PowerPC. Include unwind/registers.h instead.
#pragma once

enum {
    REGISTER_SP = 1,
    REGISTER_FP = 31,
    REGISTER_PC,
    REGISTER_LINK,
    REGISTER_COUNT,
    PRESERVED_COUNT = 4,
    RETURN_GAP = 1,
    INSTRUCTION_ALIGNMENT = 4,
    SYSTEM_CALL_LENGTH = 4, // of the instruction
};

// A function may keep its return address in r0 or r12 while it calls a helper that spares them.
static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_PC, REGISTER_FP, 0, 12};

static inline unsigned register_of_column(uint64_t column)
{
    return column < REGISTER_PC ? (unsigned)column : column == 65 ? REGISTER_LINK : REGISTER_COUNT;
}

static inline uint64_t return_address_of(uint64_t word)
{
    return word;
}

static inline uint64_t code_address_of(uint64_t pc)
{
    return pc;
}
