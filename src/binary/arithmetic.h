// What instructions compute, and how often they go to memory.
#pragma once

#include "unwind/decoder.h"

enum arithmetic_kind {
    ARITHMETIC_NONE,
    ARITHMETIC_INTEGER, // on vectors
    ARITHMETIC_ADD,     // also subtraction, minimum and maximum
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_FMA,
    ARITHMETIC_DIVIDE, // also roots and reciprocals
    ARITHMETIC_KINDS,
};

// Of one instruction. It is small, as a flow holds one for each.
struct effort {
    uint8_t kind, flops, loads, stores;
    uint8_t vector_bytes; // 0 for a scalar
    bool is_double;
};

// Sums over instructions. An operation on each element counts, and an FMA counts twice.
struct arithmetic {
    uint32_t flops[ARITHMETIC_KINDS];
    uint32_t in_single, in_double, in_vectors; // half precision counts as single, x87 as double
    uint32_t loads, stores;
    uint32_t vector_bits; // the widest
};

struct effort arithmetic_of(const struct decoder *decoder, const struct instruction *instruction);

static inline uint32_t arithmetic_flops(const struct arithmetic *sums)
{
    return sums->in_single + sums->in_double;
}
