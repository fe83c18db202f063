// What instructions compute, and how often they go to memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum arithmetic_kind {
    ARITHMETIC_NONE,
    ARITHMETIC_INTEGER, // on vectors
    ARITHMETIC_ADD,     // also subtraction, minimum and maximum
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_FMA,
    ARITHMETIC_DIVIDE, // also roots and reciprocals
    ARITHMETIC_KINDS,
};

// Bits.
enum arithmetic_caveat {
    ARITHMETIC_UNCOUNTED = 1, // for this instruction set, so the counts are not known
    ARITHMETIC_SCALABLE = 2,  // the processor chooses the width, and 128 bits of it are counted
};

// Of one instruction. It is small, as a flow holds one for each.
struct effort {
    uint8_t kind, flops, loads, stores;
    uint8_t vector_bytes; // 0 for a scalar
    bool is_double;
    uint16_t caveats; // which makes eight bytes, to be passed in one register
};

// Sums over instructions. An operation on each element counts, and an FMA counts twice.
struct arithmetic {
    uint32_t flops[ARITHMETIC_KINDS];
    uint32_t in_single, in_double, in_vectors; // half precision counts as single, x87 as double
    uint32_t loads, stores;
    uint32_t vector_bits; // the widest
    uint32_t caveats;
};

static inline uint32_t arithmetic_flops(const struct arithmetic *sums)
{
    return sums->in_single + sums->in_double;
}
