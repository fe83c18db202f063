// One event of -e, as `sonde record` hands it to both samplers. Signal-safe.
#pragma once

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    EVENTS_MAX = 16,
    EVENT_MAX_UNITS = 3, // a hybrid processor has a counter unit for each kind of core
};

enum event_trait {
    TRAIT_IN_USER = 1,
    TRAIT_IN_KERNEL = 2,
    TRAIT_AUTOMATIC = 4,    // `period` is only the first
    TRAIT_INSIDE_CALLS = 8, // any signal but perf's SIGTRAP would interrupt the program's call
    TRAIT_TALLIED = 16,     // the kernel can afford to note every single one
};

// Both hold only words, so that the settings can carry them as a list of numbers.
struct event_code {
    uint64_t type, config, config1, config2; // a watchpoint's address and length are the last two
    uint64_t precision;
};

struct event_spec {
    uint64_t traits, period, least_period;
    uint64_t rate;   // toward which an automatic period moves; 0 for that of CPU time
    uint64_t access; // what a watchpoint looks for
    uint64_t echo;   // how many of them one of the agent's signals causes
    uint64_t unit_count;
    struct event_code units[EVENT_MAX_UNITS];
};

// Sets what is counted, and leaves alone how it is sampled.
static inline void event_spec_apply(const struct event_spec *spec, uint64_t unit,
                                    struct perf_event_attr *request)
{
    const struct event_code *code = &spec->units[unit];
    request->size = sizeof *request;
    request->type = (uint32_t)code->type;
    request->config = code->config;
    request->config1 = code->config1;
    request->config2 = code->config2;
    request->bp_type = (uint32_t)spec->access;
    request->precise_ip = code->precision & 3;
    request->exclude_user = !(spec->traits & TRAIT_IN_USER);
    request->exclude_kernel = request->exclude_hv = !(spec->traits & TRAIT_IN_KERNEL);
}

// An address in the instruction that caused a sample. An access traps only once it is over.
static inline uint64_t event_spec_culprit(const struct event_spec *spec, uint64_t reported)
{
    return reported - (reported && spec->access & HW_BREAKPOINT_RW);
}
