// Every system call of the agent's own passes this gate, so that closing it ends them all at once:
// a seccomp filter that the program is about to install may kill for any of them. Signal-safe.
//
// A thread is inside for one call, or for a piece of work that must not be left half done. Those
// who are inside when the gate closes may finish, and nobody else enters ever again.
#pragma once

#include <stdbool.h>

// False if the thread may make no call. Entering does not nest.
bool gate_enter(void);
// True if the thread was inside.
bool gate_leave(void);
bool gate_is_inside(void);
bool gate_is_closed(void);

// False if it was closed already.
bool gate_close(void);
// Closes it for a process that may share its parent's memory, until it execs or ends.
void gate_close_for_child(void);
bool gate_is_closed_for_child(void);
// Waits for the other threads that are inside now, and gives up after some seconds. Only the one
// that closed the gate may wait inside, or two could wait for each other.
void gate_wait_for_others(void);
// In the child of a fork, whose other threads will never leave.
void gate_after_fork(void);
