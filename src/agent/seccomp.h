// Keeps the agent's system calls from meeting a filter that the program puts on itself.
#pragma once

#include <linux/filter.h>

// Call these just before the kernel is asked. The agent then goes on, gives up perf events, or
// withdraws for good. `filter` is the program's pointer, and may be anything.
void seccomp_expect_filter(const struct sock_fprog *filter);
void seccomp_expect_strict_mode(void);
