// Reads the values of options. Each leaves its result alone if `text` is NULL.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct error *values_parse_number(const char *option, const char *text, uint64_t least,
                                  uint64_t *number);
// Takes "1.5", or a number and one of ms, s, m and h.
struct error *values_parse_seconds(const char *option, const char *text, bool may_be_zero,
                                   uint64_t *nanoseconds);
// Takes "4096", or a number and one of K, M, G and T, which are powers of 1024, as in "1.5GB".
struct error *values_parse_bytes(const char *option, const char *text, uint64_t *bytes);
// Takes what kill(1) does: "USR1", "sigusr1", "10", "RTMIN+2".
struct error *values_parse_signal(const char *option, const char *text, int *number);
