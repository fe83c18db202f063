#include "base/descriptors.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/gate.h"
#include "base/sys.h"

// From Linux 5.9 on.
enum {
    CALL_CLOSE_RANGE = SYS_read / 1000 * 1000 + 436, // MIPS counts from 4000 or 5000
    CLOSE_AFTER_UNSHARING = 2
};

struct job {
    void (*work)(void *);
    void *argument;
    bool shares_table, done;
    uint64_t cpu;
};

extern char __libc_single_threaded __attribute__((weak)); // NOLINT: from glibc 2.32 on

static _Atomic int other_threads;
static _Atomic bool has_counted, must_copy_table;
static THREAD_LOCAL uint64_t helper_time;

// libc starts threads of its own, as for aio. It tells only whether there has ever been any thread.
static bool has_had_threads(void)
{
    return &__libc_single_threaded && !__libc_single_threaded;
}

void descriptors_count_threads(int change)
{
    other_threads += change;
    has_counted = true;
}

bool descriptors_have_other_threads(void)
{
    return other_threads > 0 || (!has_counted && has_had_threads());
}

void descriptors_reset(void)
{
    other_threads = 0;
    has_counted = has_had_threads();
    helper_time = 0;
}

void descriptors_avoid_rare_calls(void)
{
    must_copy_table = true;
}

uint64_t descriptors_take_helper_time(void)
{
    uint64_t time = helper_time;
    helper_time = 0;
    return time;
}

static void run_job(void *argument)
{
    struct job *job = argument;
    // An empty table is best: closing a copy of a file on a network flushes it.
    if (job->shares_table && SYS(CALL_CLOSE_RANGE, 0, UINT32_MAX, CLOSE_AFTER_UNSHARING)) {
        must_copy_table = true;
        return;
    }
    job->work(job->argument);
    job->done = true;
    job->cpu = sys_clock(CLOCK_THREAD_CPUTIME_ID);
}

void descriptors_isolate(void (*work)(void *), void *argument)
{
    struct job job = {.work = work, .argument = argument};
    bool helped = descriptors_have_other_threads() && gate_is_inside();
    uint64_t mask = 0;
    bool is_masked = helped && !sys_change_mask(SIG_SETMASK, UINT64_MAX, &mask);
    while (helped && !job.done) {
        job.shares_table = !must_copy_table;
        // Not CLONE_VFORK: that wait cannot be stopped, so a stop of the helper would never
        // become one of the process, and the shell would wait for ever after Ctrl-Z.
        long flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                     CLONE_CHILD_CLEARTID | CLONE_UNTRACED | (job.shares_table ? CLONE_FILES : 0);
        helped = sys_clone_and_wait(flags, run_job, &job) > 0 && job.shares_table;
    }
    if (is_masked)
        sys_change_mask(SIG_SETMASK, mask, NULL);
    helper_time += job.cpu;
    if (!job.done)
        work(argument);
}
