#include "record/machine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/cpu_timer.h"
#include "agent/kernel.h"
#include "agent/own_calls.h"
#include "agent/perf_clock.h"
#include "base/fixed_text.h"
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

// Of all filters' verdicts the harshest counts. So under this one no call has any effect, while
// those that an inherited filter kills for still kill.
static bool disarm_calls(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    return SYS(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) == 0 &&
           SYS(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static void try_own_calls(bool for_perf)
{
    prctl(PR_SET_DUMPABLE, 0);
    bool disarmed = disarm_calls();
    for (const struct own_call *call = own_calls; call->number >= 0; call++)
        if (call->for_perf == for_perf && !call->for_toggle &&
            (disarmed || call->number == SYS_perf_event_open))
            SYS(call->number);
    SYS(SYS_exit_group, 0);
}

static bool own_calls_are_fatal(bool for_perf)
{
    if (!kernel_status_number("Seccomp"))
        return false;
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); // if it is ignored, there is no status
    pid_t child = fork();
    if (child == 0)
        try_own_calls(for_perf);
    int status = 0;
    bool survived = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    signal(SIGCHLD, on_child);
    return !survived;
}

bool machine_perf_is_fatal(void)
{
    return own_calls_are_fatal(true);
}

bool machine_agent_is_fatal(void)
{
    return own_calls_are_fatal(false);
}

bool machine_samples_kernel(void)
{
    struct perf_clock clock;
    return perf_clock_open(&clock, SAMPLER_PERF, PERF_KERNEL_TOO, 0) == 0;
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
    int error = perf_clock_open(&clock, kind, PERF_USER_ONLY, 0);
    return error ? explain_perf_failure(error) : NULL;
}
