// Writes what the threads have counted and traced. Signal-safe; call with all signals blocked.
#pragma once

#include "agent/sync/member.h"

// The wall time before this is not the program's, or was not recorded.
void tallies_skip_to(uint64_t time);
// Before the first member, and with `sync_lock`.
void tallies_start(void);
// Writes the growth of all threads' sums, or drops it if it fell in a pause. Returns the time.
uint64_t tallies_flush(void);
// The same if it is due, or if a pause has begun or ended.
void tallies_keep_up(uint64_t time, bool is_paused);
// The same for the calling thread alone, which is about to end.
void tallies_flush_last(struct member *member);
// Makes room in the calling thread's trace.
void tallies_empty_calls(void *member);
// In the child of a fork, where what the parent has counted is the parent's to write.
void tallies_forget(struct member *member);
