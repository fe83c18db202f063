// Whether this process is being recorded just now, and the requests that change that. Signal-safe.
#pragma once

#include "agent/settings.h"

// Once for each image.
void pauses_configure(const struct settings *settings);
bool pauses_apply(uint64_t time);
// Whether the end of --duration has passed.
bool pauses_are_final(uint64_t time);
// For the signal of --toggle.
void pauses_toggle(void);
// The one that this thread gets next has been blocked for a while.
void pauses_note_held_toggle(uint64_t since);
// Serves a request of sonde.h.
void pauses_take_request(unsigned long request, const char *text);
// For those who measure the process's time off the processor. Block all signals first.
void pauses_write_own_state(void);
