// Gives numbers to named frames, and writes each when it is first met. All threads share them, and
// only a new one takes a lock. Signal-safe; call with all signals blocked.
#pragma once

#include "format/records.h"

// 0 if it has no room or could not be written. The record's own number does not count.
uint32_t names_intern(struct record_named_frame record);
// A frame of the JVM's own that is no function, such as a stub.
uint32_t names_of_label(const char *label);
// A cache for whatever leads to a number. `key` is a hash; a value is not 0, which is a miss.
uint32_t names_recall(uint64_t key);
void names_remember(uint64_t key, uint32_t value);
// In the child of a fork, whose file has none yet.
void names_after_fork(void);
