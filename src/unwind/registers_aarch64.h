// The registers of AArch64. Include unwind/registers.h instead.
#pragma once

enum {
    REGISTER_FP = 29,
    REGISTER_LINK,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_VECTOR_LENGTH, // in words; the size of a frame may depend on it
    REGISTER_COUNT,
    PRESERVED_COUNT = 2,
    RETURN_GAP = 1,
    INSTRUCTION_ALIGNMENT = 4,
    SYSTEM_CALL_LENGTH = 4, // of the instruction
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_PC, REGISTER_FP};

static inline unsigned register_of_column(uint64_t column)
{
    return column <= REGISTER_PC ? (unsigned)column
           : column == 46        ? REGISTER_VECTOR_LENGTH
                                 : REGISTER_COUNT;
}

// Only the processor knows which bits are the signature. One that cannot sign skips the hint.
static inline uint64_t return_address_of(uint64_t word)
{
    register uint64_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link)); // xpaclri
    return link;
}

static inline uint64_t code_address_of(uint64_t pc)
{
    return pc;
}
