// Squares samples with their threads' CPU clocks. docs/accuracy.md gives the rules.
// All times are nanoseconds.
#pragma once

#include "base/vector.h"
#include "format/records.h"

// The weight of one thread on one node, from one source.
struct entry {
    uint32_t thread, node, source;
    uint64_t weight;
};

struct account {
    uint64_t family; // threads of one are siblings
    uint64_t budget; // its CPU time while it was being sampled, less Sonde's own
};

struct ledger {
    VECTOR(struct entry) entries;
    VECTOR(struct account) accounts; // by thread
    uint64_t period, tick;
    uint64_t stride; // the heaviest sample, if --max-size lowered the rate
};

// By how much `a` is more than `b`, or 0.
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

// Changes and adds entries so that no thread has more than its budget, and leaves in each budget
// what could not be placed. Returns how much was moved between threads.
uint64_t ledger_balance(struct ledger *ledger);
void ledger_drop(struct ledger *ledger);
