// A preload that takes the signal that Sonde takes, EMPTY_HANDLER_RATE times a second, and does
// nothing with it: the floor under the cost of a sample.
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>
#include <signal.h>

static void do_nothing(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
}

__attribute__((constructor)) static void start(void)
{
    const char *rate = getenv("EMPTY_HANDLER_RATE");
    if (!rate)
        return;
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = do_nothing, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = 1000000000 / strtoull(rate, NULL, 10),
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .remove_on_exec = 1,
                                    .sigtrap = 1};
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) < 0) {
        perror("empty_handler: perf_event_open");
        _exit(1);
    }
}
