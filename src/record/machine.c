#include "record/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/cpu_timer.h"
#include "agent/kernel.h"
#include "agent/perf_clock.h"
#include "agent/settings.h"
#include "base/sys.h"

// On virtual machines one interrupt and its signal can take 35 microseconds.
enum {
    MAX_RATE = 20000
};

static bool read_setting(const char *path, long *value)
{
    char text[32];
    bool found = sys_read_text(path, text, sizeof text);
    *value = strtol(text, NULL, 10);
    return found;
}

bool machine_perf_paranoia(long *level)
{
    return read_setting("/proc/sys/kernel/perf_event_paranoid", level);
}

uint64_t machine_max_rate(void)
{
    long limit;
    if (!read_setting("/proc/sys/kernel/perf_event_max_sample_rate", &limit))
        return MAX_RATE;
    return (uint64_t)MIN(MAX(limit / 2, 1), MAX_RATE);
}

bool machine_perf_is_fatal(void)
{
    if (!kernel_status_number("Seccomp"))
        return false;
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); // if it is ignored, there is no status
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        SYS(SYS_perf_event_open, NULL, 0, -1, -1, 0);
        _exit(0);
    }
    int status = 0;
    bool survived = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    signal(SIGCHLD, on_child);
    return !survived;
}

bool machine_samples_kernel(void)
{
    struct perf_clock clock;
    return perf_clock_open(&clock, SAMPLER_PERF, true, 0) == 0;
}

static struct error *explain_perf_failure(int error)
{
    long level;
    if (error == ENOMEM)
        return error_failure("its ring buffer cannot be locked in memory; raise 'ulimit -l'");
    if (error == EACCES && machine_perf_paranoia(&level) && level > 2)
        return error_failure("kernel.perf_event_paranoid is %ld; an administrator can set it to 2",
                             level);
    if (kernel_status_number("Seccomp"))
        return error_failure("a seccomp filter denies perf_event_open (%s); allow that call in the "
                             "container's profile",
                             strerror(error));
    return error_failure("perf_event_open failed (%s); it needs a kernel and a security policy "
                         "that allow perf events",
                         strerror(error));
}

struct error *machine_try_sampler(enum sampler_kind kind, bool perf_is_fatal)
{
    if (kind == SAMPLER_TIMER) {
        struct cpu_timer timer;
        int error = cpu_timer_open(&timer);
        cpu_timer_close(&timer);
        return error ? error_failure(
                           "timer_create failed (%s); check 'ulimit -i' and any seccomp filter",
                           strerror(error))
                     : NULL;
    }
    if (perf_is_fatal)
        return explain_perf_failure(EPERM);
    if (kind == SAMPLER_EXTERNAL)
        kind = SAMPLER_PERF;
    if (kind == SAMPLER_SIGTRAP && !kernel_has_safe_sigtrap())
        return error_failure("it needs Linux 6.1 or later");
    if (kind == SAMPLER_SIGTRAP && kernel_status_number("TracerPid"))
        return error_failure("a debugger or tracer is attached, and would stop at every sample");
    struct perf_clock clock;
    int error = perf_clock_open(&clock, kind, false, 0);
    return error ? explain_perf_failure(error) : NULL;
}

struct error *machine_explain_external(int error)
{
    if (error == ENOENT || error == ENOEXEC)
        return error_failure("its helper " SAMPLER_FILE " does not start; install Sonde again");
    if (error == EMFILE)
        return error_failure("it needs two descriptors for each thread and processor; raise "
                             "'ulimit -Hn'");
    return explain_perf_failure(error);
}
