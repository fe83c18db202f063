// Reads the JVM's memory by addresses that may be stale or no addresses at all. Signal-safe.
// Between `peek_begin` and `peek_end`, a read that faults gives 0. The JVM's handler of faults
// is installed through one of the agent's stand-ins, which asks `peek_recover` first.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/sys.h"

enum peek_answer {
    PEEK_GRANTED,
    PEEK_FAULT_PENDING, // the program's own, which must reach it and no frame of ours
    PEEK_NO_HANDLER,    // a fault would not reach the agent
};

// Between those two. Linux delivers a perf event's SIGTRAP ahead of a fault even while it is
// blocked, and that sample must be dropped.
extern THREAD_LOCAL volatile bool peek_is_open;

// Call it with all signals blocked. Unless it is granted, read nothing.
enum peek_answer peek_begin(void);
void peek_end(void);
// True if the signal came from one of these reads, which then goes on.
bool peek_recover(int number, const siginfo_t *info, ucontext_t *context);

uint8_t peek_u8(uintptr_t address);
uint16_t peek_u16(uintptr_t address);
int32_t peek_int(uintptr_t address);
uintptr_t peek_word(uintptr_t address);
bool peek_bytes(void *copy, uintptr_t address, size_t size);

// Cuts it to fit, and ends it with a NUL.
static inline void peek_string(char *copy, uintptr_t address, size_t size)
{
    size_t length = 0;
    while (address && length + 1 < size && (copy[length] = (char)peek_u8(address + length)))
        length++;
    copy[length] = '\0';
}
