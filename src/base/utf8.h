#pragma once

#include <stddef.h>
#include <stdint.h>

// The length of the UTF-8 sequence at `at`, or 0 if it is not valid.
size_t utf8_decode(const char *at, uint32_t *code);
