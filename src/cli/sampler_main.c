// The helper that `handover_start` runs. It lives until all that it watches has ended, whatever
// becomes of `sonde record`.
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "external/external.h"
#include "format/experiment.h"

static void run_out_of_memory(void)
{
    _exit(EXIT_FAILURE);
}

// Whoever reads one of the program's pipes waits for every writer to close it.
static void let_go_of_inheritance(void)
{
    if (SYS(CALL_CLOSE_RANGE, HANDOVER_REPORT + 1, UINT32_MAX, 0))
        for (uint64_t fd = sys_limit(RLIMIT_NOFILE); fd > HANDOVER_REPORT; fd--)
            sys_close((int)fd);
    for (int fd = 0; fd < HANDOVER_REPORT; fd++) {
        sys_close(fd);
        sys_open("/dev/null", O_RDWR);
    }
    SYS(SYS_chdir, "/");
}

int main(int count, char **arguments)
{
    static struct settings settings;
    if (count != 5 || !settings_parse(&settings, arguments[1])) {
        fputs("sonde: this helper is started by 'sonde record'; run that instead\n", stderr);
        return 2;
    }
    memory_on_exhaustion(run_out_of_memory);
    let_go_of_inheritance();
    int hold = experiment_hold_data(settings.experiment);
    enum handover_moment moment = (enum handover_moment)strtol(arguments[2], NULL, 10);
    pid_t pid = (pid_t)strtol(arguments[3], NULL, 10), tid = (pid_t)strtol(arguments[4], NULL, 10);
    struct external external;
    int error = external_start(&external, &settings, moment, pid, tid);
    SYS(SYS_write, HANDOVER_REPORT, &error, sizeof error);
    sys_close(HANDOVER_REPORT);
    if (error)
        return EXIT_FAILURE;
    while (external_step(&external, -1)) {
        if (hold >= 0 && !tracker_knows(external.tracker, pid)) {
            tracker_flush(external.tracker, sys_clock(CLOCK_MONOTONIC));
            sys_close(hold); // `sonde record` must not wait for what the process left running
            hold = -1;
        }
    }
    external_finish(&external);
    return EXIT_SUCCESS;
}
