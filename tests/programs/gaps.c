/* Time that a perf event does not see, or sees late. */
#include <fcntl.h>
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

NOINLINE void read_zeros(int zero)
{
    static char buffer[1 << 20];
    for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;)
        for (int i = 0; i < 500; i++)
            CHECK(read(zero, buffer, sizeof buffer) > 0);
}

static void half_in_read(void)
{
    work();
    TIMED("read_zeros", read_zeros(open("/dev/zero", O_RDONLY)));
    work();
}

/* Behind every wrapper's back. */
static void change_mask(long how)
{
    unsigned long all = ~0UL;
    register long size __asm__("r10") = sizeof all;
    long call = SYS_rt_sigprocmask;
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"(how), "S"(&all), "d"(0), "r"(size)
                     : "rcx", "r11", "memory");
}

static void held_back(void)
{
    work();
    change_mask(SIG_BLOCK);
    TIMED("unseen", unseen(); unseen());
    change_mask(SIG_UNBLOCK);
    work();
}

/* A host may hold the processor while the thread's CPU clock runs on. The wall clock jumps then,
 * so the steps without a jump add up to time in which the thread surely ran. */
NOINLINE void watchful(void)
{
    double running = 0;
    for (double before = wall_seconds(); running < 0.15;) {
        burn(2000);
        double now = wall_seconds();
        running += now - before < 100e-6 ? now - before : 0;
        before = now;
    }
    spend_until_a_tick();
    printf("truth running %.5f\n", running);
}

static void held_by_the_host(void)
{
    TIMED("watchful", watchful());
}

MODES(MODE(long_work), MODE(throttled), MODE(long_call), MODE(half_in_read), MODE(held_back),
      MODE(held_by_the_host))
