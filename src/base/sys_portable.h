// What x86-64 has in assembly or as a constant, for the other processors. Include base/sys.h
// instead.
#pragma once

size_t sys_page_size(void);

// These kernels let no program read the counters of its events unless it asks, and Sonde does not.
static inline unsigned long sys_read_counter(unsigned number)
{
    (void)number;
    return 0;
}

// Runs `function` in a new task, on the stack below the caller's frame, and sleeps until that ends
// or execs. `flags` must have CLONE_VFORK, or else CLONE_CHILD_CLEARTID with all signals blocked.
long sys_clone_and_wait(long flags, void (*function)(void *), void *argument);
