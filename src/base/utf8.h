// Reads UTF-8, and converts UTF-16 to it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

// The length of the UTF-8 sequence at `at`, or 0 if it is not valid.
size_t utf8_decode(const char *at, uint32_t *code);
// Converts `bytes` if they start with the order mark of UTF-16. False if it had to stop early.
bool utf8_from_wide(struct arena *arena, const uint8_t **bytes, size_t *size);
