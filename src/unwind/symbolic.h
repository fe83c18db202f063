// Executes instructions on symbols instead of numbers, to learn where a function keeps its
// return address and its caller's registers. Signal-safe.
#pragma once

#include "unwind/decoder.h"
#include "unwind/registers.h"

enum {
    TERM_UNKNOWN = 255,
    TERM_MAX_LOADS = 2,
    SYMBOLIC_MAX_STORES = 12,
};

// What register `base` held at the start, plus offsets[0]; then, for each load, the word stored
// there plus the next offset. Bases from REGISTER_COUNT on stand for a realigned stack pointer.
struct term {
    uint16_t base, loads;
    int32_t offsets[TERM_MAX_LOADS + 1];
};

struct symbolic {
    struct term registers[REGISTER_PC];
    struct {
        struct term address, value;
    } stores[SYMBOLIC_MAX_STORES];
    uint8_t store_count, next_base;
};

void symbolic_init(struct symbolic *state);
// Applies the effect of an instruction on data; the caller follows jumps. A call is taken to
// return as the ABI says.
void symbolic_execute(struct symbolic *state, const struct decoder *decoder,
                      const struct instruction *instruction);
struct term symbolic_load(const struct symbolic *state, struct term address);

// Whether `a` and `b` differ by a constant, and `a` - `b`.
bool term_distance(struct term a, struct term b, int64_t *distance);

static inline struct term term_initial(unsigned number)
{
    return (struct term){.base = (uint16_t)number};
}

static inline bool term_equal(struct term a, struct term b)
{
    int64_t distance;
    return term_distance(a, b, &distance) && distance == 0;
}
