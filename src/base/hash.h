// Hashing. xxHash is compiled in, so that the agent needs no library for it. Signal-safe.
#pragma once

#include <stdint.h>
#include <xxhash.h>

// 2^64 divided by the golden ratio.
#define HASH_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_pair(uint64_t high, uint64_t low)
{
    uint64_t mixed = (low + high * UINT64_C(0xd6e8feb86659fd93)) * HASH_GOLDEN;
    return mixed ^ mixed >> 32;
}
