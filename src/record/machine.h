// What this machine lets this user do, found by trying.
#pragma once

#include "base/error.h"
#include "format/records.h"

// Whether an inherited seccomp filter kills a process that calls perf_event_open. Ask this before
// any of the probes below, and leave perf alone if so.
bool machine_perf_is_fatal(void);
// The same for any other call that the agent makes.
bool machine_agent_is_fatal(void);
// Fails, with the reason and the remedy, if the sampler would not work.
struct error *machine_try_sampler(enum sampler_kind kind, bool perf_is_fatal);
// Whether perf events may sample in the kernel.
bool machine_samples_kernel(void);
// The highest rate that stays well clear of the kernel's throttling and leaves the program time.
uint64_t machine_max_rate(void);
// False if the kernel has no such setting.
bool machine_perf_paranoia(long *level);
