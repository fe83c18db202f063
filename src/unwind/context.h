// The registers that the kernel saves when it calls a signal handler. Signal-safe.
#pragma once

#include <ucontext.h>

#include "unwind/registers.h"

enum {
    CONTEXT_MOST_READ = 592 // the bytes that hold the general registers, on any processor
};

// A handler returns to code that only asks the kernel to restore them.
struct signal_return {
    uint64_t code, mask; // its first eight bytes, as far as the mask has them
    uint16_t offset;     // of the mcontext_t, from the stack pointer there
    bool has_ucontext;   // around that
};

// Ends with a zero mask. It is empty where libc's CFI tells the same.
extern const struct signal_return signal_returns[];

// The one that `code` is the start of, or NULL.
static inline const struct signal_return *context_find_return(uint64_t code)
{
    const struct signal_return *known = signal_returns;
    while (known->mask && (code & known->mask) != known->code)
        known++;
    return known->mask ? known : NULL;
}

// Reads only the first CONTEXT_MOST_READ bytes, unless `is_whole`.
void context_read(const mcontext_t *context, bool is_whole, struct registers *registers);
