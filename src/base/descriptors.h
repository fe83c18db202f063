// Opens files inside the measured program without its threads ever meeting the descriptors: they
// could close or replace one, count on its number being free, or pass it on in a fork.
// Signal-safe; call with all signals blocked.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Runs `work`, which must close what it opens. While the process has
// other threads, that happens in a short-lived thread with a descriptor table of its own.
void descriptors_isolate(void (*work)(void *), void *argument);
// The agent keeps this count of the program's other threads.
void descriptors_count_threads(int change);
bool descriptors_have_other_threads(void);
// In the child of a fork.
void descriptors_reset(void);
// A seccomp filter may kill for one.
void descriptors_avoid_rare_calls(void);
// The CPU time that such threads have spent for the calling one since it last asked.
uint64_t descriptors_take_helper_time(void);
