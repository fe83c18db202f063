#include <signal.h>
#include <unistd.h>

#include "base/sys.h"
#include "unit.h"

static volatile long continued = -1;

static void sleep_and_continue(int number)
{
    (void)number;
    sys_sleep(NS_PER_US);
    continued = SYS(SYS_restart_syscall);
}

TEST(a_handler_that_sleeps_can_still_continue_the_interrupted_sleep)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = sleep_and_continue}, NULL);
    // On a busy machine the alarm may miss the sleep.
    for (int attempt = 0; attempt < 10 && continued; attempt++) {
        ualarm(20000, 0);
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = 100 * NS_PER_MS}, NULL);
    }
    assert_int_equal(continued, 0);
}

RUN_TESTS(CASE(a_handler_that_sleeps_can_still_continue_the_interrupted_sleep))
