/* Ways in which a perf event's periods go missing. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "timed.h"

NOINLINE void unseen(void)
{
    burn_for(0.15);
}

static void long_work(void)
{
    for (int i = 0; i < 4; i++)
        work();
}

/* The kernel's throttling stops an event for a while too, but only a global setting provokes it. */
static void throttled(void)
{
    work();
    CHECK(prctl(PR_TASK_PERF_EVENTS_DISABLE) == 0);
    TIMED("unseen", unseen());
    CHECK(prctl(PR_TASK_PERF_EVENTS_ENABLE) == 0);
    work();
}

/* One system call, in which no signal can be delivered. */
NOINLINE void populate(void)
{
    enum {
        SIZE = 512 << 20
    };
    CHECK(mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
          MAP_FAILED);
}

static void long_call(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    work();
    TIMED("populate", populate());
}

static void held_back(void)
{
    unsigned long all = ~0UL;
    work();
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    TIMED("unseen", unseen(); unseen());
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, sizeof all);
    work();
}

MODES(MODE(long_work), MODE(throttled), MODE(long_call), MODE(held_back))
