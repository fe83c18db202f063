// Gives way to a seccomp filter that the program is about to install. Signal-safe.
#pragma once

#include <stdbool.h>

// Goes on with the calls of own_calls.h alone, less those for perf events if so told.
void withdrawal_avoid_rare_calls(bool without_perf);
// Ends the recording, and with it every system call of the agent's, in children too. `can_return`
// says whether the filter lets signal handlers return.
void withdrawal_carry_out(bool can_return);
// Returns once no other thread is in the middle of that.
void withdrawal_await(void);
void withdrawal_after_fork(void);
