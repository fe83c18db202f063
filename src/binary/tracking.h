// What registers hold during a sweep, as far as jumps and calls need it. Where instructions have a
// fixed width, it takes several to make an address, and compilers move them far apart.
// Values follow forward branches only, so what a loop changes must not be taken for a constant:
// instruction sets leave plain small numbers unknown.
#pragma once

#include "binary/sweep.h"

enum held_kind {
    HELD_UNKNOWN,
    HELD_CLOBBERED, // by a call, so no code relies on it
    HELD_CONSTANT,  // `number`
    HELD_INDEXED,   // `number` plus something unknown
    HELD_SLOT,      // what lies at `number`
    HELD_ENTRY,     // `base` plus a shifted entry of the table at `number`
};

struct held {
    uint64_t number, base;
    uint32_t count; // of the values that the unknown part can have; 0 if that is not known
    uint8_t kind, size, shift;
    bool is_signed;
};

enum {
    TRACKED_REGISTERS = 34 // the general ones, and two for an instruction set's own use
};

// The registers before the sweep's present instruction. Call it once for each that is decoded.
struct held *tracking_step(struct sweep *sweep);
// Marks the registers whose bits are set, after a call.
void tracking_clobber(struct held *registers, uint64_t which);
// Makes those unknown.
void tracking_forget(struct held *registers, uint64_t which);
// Makes the operation a jump, or a call, to wherever the value leads.
void tracking_jump(struct sweep *sweep, struct operation *operation, struct held value);
void tracking_call(struct operation *operation, struct held value);
// Accepts NULL.
void tracking_destroy(struct tracking *tracking);

static inline struct held held_constant(uint64_t number)
{
    return (struct held){.kind = HELD_CONSTANT, .number = number};
}

struct held held_sum(const struct sweep *sweep, struct held a, struct held b);
struct held held_offset(const struct sweep *sweep, struct held value, int64_t offset);
struct held held_shifted(struct held value, unsigned bits);
// What a load from `address` gives. It notes data amid the code, which is a constant too.
struct held held_load(struct sweep *sweep, struct held address, unsigned size, bool is_signed);

// `count` bits of an instruction from bit `first` on.
static inline uint32_t bits_of(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((UINT32_C(1) << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned first, unsigned count)
{
    return (int32_t)(word << (32 - first - count)) >> (32 - count);
}
