// Asks for a perf event's SIGTRAP, whose fields the headers before Linux 5.13 lack. Signal-safe.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TRAP_WORD_OF_FLAGS = 5,
    TRAP_WORD_OF_DATA = 15, // sig_data
};
#define TRAP_FLAGS (UINT64_C(3) << 36) // remove_on_exec and sigtrap

union trap_event {
    uint64_t words[TRAP_WORD_OF_DATA + 1];
    struct perf_event_attr attr;
};

static inline union trap_event trap_event_from(const struct perf_event_attr *attr, bool traps,
                                               uint64_t data)
{
    union trap_event event = {0};
    event.attr = *attr;
    if (traps) {
        event.attr.size = sizeof event;
        event.words[TRAP_WORD_OF_FLAGS] |= TRAP_FLAGS;
        event.words[TRAP_WORD_OF_DATA] = data;
    }
    return event;
}
