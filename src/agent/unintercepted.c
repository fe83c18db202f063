// Stands for sync/ and mpi/ on a processor that has no entries for OpenMP and MPI. Their libraries
// are then only sampled, as under --no-omp and --no-mpi.
#include "agent/mpi/interception.h"
#include "agent/recording.h"
#include "agent/sync/sync.h"

void sync_configure(const struct settings *settings)
{
    (void)settings;
}

void sync_forget_other_threads(void)
{
}

void sync_after_fork(void)
{
}

void sync_begin_thread(struct member *pool)
{
    (void)pool;
}

void sync_end_thread(void)
{
}

void sync_note_pause(void)
{
}

void sync_keep_up(uint64_t time, bool is_paused)
{
    (void)time;
    (void)is_paused;
}

void interception_configure(const struct settings *settings, bool is_recorded)
{
    (void)settings;
    (void)is_recorded;
}

void interception_note_load(void)
{
}

void interception_after_fork(void)
{
}

struct member *sync_pool_of_new_thread(void)
{
    return NULL;
}

uint64_t sync_flush(void)
{
    return recording_now();
}

uint64_t sync_blame(uint64_t weight)
{
    (void)weight;
    return 0;
}

bool sync_splice(struct stack *stack)
{
    (void)stack;
    return true;
}

void sync_note_unload(void)
{
}

void sync_avoid_cycle_counter(void)
{
    recording_avoid_cycle_counter();
}
