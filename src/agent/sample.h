// What happens when one of our signals arrives. Signal-safe.
#pragma once

#include "agent/thread.h"

void sample_reset_pacing(struct pacing *pacing);
// Takes a sample if the signal is ours, and says whether it was.
bool sample_on_signal(const siginfo_t *info, const ucontext_t *context);
