// What an instruction does to the stack and to the return address, on any processor but
// x86-64. A decoder leaves out whatever no frame depends on. Signal-safe.
// Addresses are link-time, and in Thumb code they are odd.
#pragma once

#include "unwind/code_module.h"
#include "unwind/registers.h"

enum step_kind {
    STEP_SET,       // `subject` becomes `offset`
    STEP_ADD,       // `base` plus `offset`
    STEP_ADD_OTHER, // `base` plus `offset` times the register `other`
    STEP_LOAD,      // the word at `base` plus `offset`
    STEP_STORE,     // goes there
    STEP_FORGET,
};

struct step {
    uint8_t kind, subject, base, other;
    int32_t offset;
};

enum step_flow {
    FLOW_ON,
    FLOW_CALL,   // `target` is 0 if a register decides
    FLOW_BRANCH, // to `target`, or on
    FLOW_JUMP,
    FLOW_RETURN,   // to the register `through`
    FLOW_TAIL,     // through a register that is used for calls, to a function that returns for it
    FLOW_INDIRECT, // through another: a table of jumps, most likely
    FLOW_STOP,
};

enum {
    MAX_STEPS = 18
};

// One instruction, with its delay slot if it has one.
struct steps {
    struct step each[MAX_STEPS];
    uint8_t count, flow, through;
    uint64_t target, next;
};

// Outside the code it gives FLOW_STOP.
void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps);

// For the decoders.

static inline void steps_add(struct steps *steps, enum step_kind kind, unsigned subject,
                             unsigned base, int32_t offset)
{
    if (steps->count < MAX_STEPS)
        steps->each[steps->count++] =
            (struct step){(uint8_t)kind, (uint8_t)subject, (uint8_t)base, 0, offset};
}

static inline void steps_add_other(struct steps *steps, unsigned subject, unsigned base,
                                   unsigned other, int32_t sign)
{
    steps_add(steps, STEP_ADD_OTHER, subject, base, sign);
    steps->each[steps->count - 1].other = (uint8_t)other;
}

static inline void steps_go(struct steps *steps, enum step_flow flow, uint64_t target)
{
    steps->flow = (uint8_t)flow;
    steps->target = target;
}

static inline void steps_go_through(struct steps *steps, enum step_flow flow, unsigned through)
{
    steps->flow = (uint8_t)flow;
    steps->through = (uint8_t)through;
}

// Starts the instruction at `address`, and gives its first `size` bytes.
static inline uint32_t steps_begin(struct steps *steps, const struct code_module *module,
                                   uint64_t address, size_t size)
{
    struct cursor code = code_module_code(module, code_address_of(address));
    uint32_t bytes = (uint32_t)cursor_unsigned(&code, size);
    steps->count = 0;
    steps->next = address + size;
    steps_go(steps, code.failed ? FLOW_STOP : FLOW_ON, 0);
    return bytes;
}

// The field of `width` bits from bit `low` on.
static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static inline int32_t signed_bits_of(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static inline uint64_t steps_displace(uint64_t address, int64_t distance)
{
    return address + (uint64_t)distance;
}
