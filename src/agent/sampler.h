// One thread's source of signals: picks a mechanism by trying, and varies its period.
// Signal-safe. Only the thread itself calls these, with all signals blocked; but once the gate is
// closed, any thread may stop a sampler.
#pragma once

#include "agent/cpu_timer.h"
#include "agent/perf_clock.h"
#include "agent/settings.h"

// In nanoseconds, like all times here.
enum {
    SAMPLER_MIN_PERIOD = 20000
};

struct sampler {
    enum sampler_kind kind; // SAMPLER_AUTO while stopped
    bool with_kernel;       // the perf clock runs in the kernel too, so it needs no companion
    struct perf_clock clock;
    struct cpu_timer timer;
    enum {
        STAGE_FIRST,
        STAGE_GATHERING,
        STAGE_STEADY
    } stage;
    uint64_t period, mean_period, tick;
    uint64_t shortfall; // how much shorter than the mean the random first period is
    uint32_t periods_left, periods_next; // until the period changes, and the time after that
    uint32_t gathered;                   // first periods so far
    uint64_t accounted;                  // the CPU clock, as far as drained periods reach
    uint64_t kernel_periods;             // among the last that were drained
    struct cpu_ticks ticks;              // at the timer's last signal
    int64_t unseen; // CPU time that neither the perf clock nor its companion has given a place
    bool has_ticked;
    uint64_t random;
};

// Once for each process image, before any thread starts. True if SIGTRAP may be used.
bool sampler_configure(const struct settings *settings);
// For every thread: each takes the timer when its period next changes. True if that is a change.
bool sampler_forbid_perf(void);
// Leaves `kind` SAMPLER_AUTO if nothing works. Tells the recording of whatever is missing.
void sampler_start(struct sampler *sampler);
// Changes the period when that is due. True if a new period starts now.
bool sampler_vary(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
// In the child of a fork, which has neither the event nor the timer.
void sampler_forget(struct sampler *sampler);
