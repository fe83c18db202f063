// Foretells what a seccomp filter will do with a system call. Signal-safe.
#pragma once

#include <linux/filter.h>

enum filter_outcome {
    FILTER_ALLOWS,
    FILTER_FAILS, // the call gives an error
    FILTER_HARMS, // it kills, traps, asks another process, or feigns success
};

// The worst outcome over all arguments. A filter that is invalid or too tangled to follow harms.
enum filter_outcome filter_foretell(const struct sock_fprog *filter, int call);
