// The C library's regcomp copies what is repeated, recurses without end on some back-references,
// and follows each way in which a pattern can match nothing. A request must not end or stall the
// server through these.
#pragma once

#include <stdbool.h>

// Whether an extended regular expression is cheap to compile. It need not be valid.
bool pattern_is_tame(const char *pattern);
