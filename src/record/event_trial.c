#include "record/event_trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/counter.h"
#include "agent/event_pace.h"
#include "agent/kernel.h"
#include "base/sys.h"
#include "base/text.h"
#include "events/pmu.h"
#include "record/machine.h"

enum {
    CYCLES_PER_NS = 4, // of a fast processor
    // A counter may run as fast as the cycles, until its first samples show how fast it does.
    FIRST_COUNTER_PERIOD = 10007,
    LEAST_COUNTER_PERIOD = 100,
    MOST_PRECISE = 3,
    TRIAL_PERIOD = 1000003,
};

struct event_means event_means_find(enum sampler_kind sampler, uint64_t rate)
{
    struct event_means means = {.refusal =
                                    machine_try_sampler(SAMPLER_PERF, machine_perf_is_fatal()),
                                .rate = rate,
                                .is_external = sampler == SAMPLER_EXTERNAL};
    if (means.refusal)
        return means;
    means.may_count_kernel = machine_samples_kernel();
    struct error *no_sigtrap = machine_try_sampler(SAMPLER_SIGTRAP, false);
    means.has_sigtrap = !no_sigtrap && (sampler == SAMPLER_AUTO || sampler == SAMPLER_SIGTRAP);
    error_destroy(no_sigtrap);
    return means;
}

void event_means_drop(struct event_means *means)
{
    error_destroy(means->refusal);
}

static bool is_software(const struct event_code *code, uint64_t config)
{
    return code->type == PERF_TYPE_SOFTWARE && code->config == config;
}

static bool is_clock(const struct event_code *code)
{
    return is_software(code, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(code, PERF_COUNT_SW_TASK_CLOCK);
}

static bool needs_counter(const struct event_code *code)
{
    return code->type != PERF_TYPE_SOFTWARE && code->type != PERF_TYPE_TRACEPOINT &&
           code->type != PERF_TYPE_BREAKPOINT;
}

// The kernel takes the tracepoints of system calls for the program's own.
static bool happens_only_in_kernel(const struct event_definition *event)
{
    const struct event_code *code = event->spec.units;
    return is_software(code, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(code, PERF_COUNT_SW_CPU_MIGRATIONS) ||
           (code->type == PERF_TYPE_TRACEPOINT && !string_starts_with(event->name, "syscalls:"));
}

static struct error *choose_modes(struct event_definition *event, const struct event_means *means)
{
    struct event_spec *spec = &event->spec;
    bool is_kernels = happens_only_in_kernel(event);
    if (is_kernels && spec->traits == TRAIT_IN_USER)
        return error_failure("it happens only in the kernel; leave out the 'u'");
    bool needs_kernel = is_kernels || spec->traits & TRAIT_IN_KERNEL;
    if (needs_kernel && !means->may_count_kernel)
        return error_failure("it is counted in the kernel, which this user may not do; run as "
                             "root, or have kernel.perf_event_paranoid set to 1");
    bool is_in_calls = is_kernels || spec->units->type == PERF_TYPE_TRACEPOINT;
    bool reaches_kernel = means->is_external || (means->has_sigtrap && kernel_defers_sigtrap());
    if ((needs_kernel || is_in_calls) && !reaches_kernel)
        return error_failure("its signal would interrupt system calls, except with the sigtrap "
                             "sampler from Linux 6.11 on; use --sampler external");
    // A watchpoint would also count the kernel's clearing of the variable at an exec.
    bool with_kernel = means->may_count_kernel && reaches_kernel && !spec->access;
    if (!spec->traits)
        spec->traits = TRAIT_IN_USER | (with_kernel ? TRAIT_IN_KERNEL : 0);
    spec->traits |= is_in_calls ? TRAIT_INSIDE_CALLS : 0;
    return NULL;
}

static bool is_frequent(const struct event_definition *event)
{
    return strstr(event->meaning, "cycles") || strcmp(event->meaning, "instructions") == 0;
}

static void choose_period(struct event_definition *event, const struct event_means *means)
{
    struct event_spec *spec = &event->spec;
    uint64_t each_second = is_clock(spec->units) ? NS_PER_SECOND
                           : is_frequent(event)  ? NS_PER_SECOND * CYCLES_PER_NS
                                                 : 0;
    bool has_counter = needs_counter(spec->units);
    // Only the agent can raise a period that turns out to be too short.
    uint64_t least = means->is_external ? FIRST_COUNTER_PERIOD : LEAST_COUNTER_PERIOD;
    spec->least_period = each_second ? each_second / machine_max_rate() : has_counter ? least : 1;
    uint64_t first = each_second ? pace_prime(each_second / (spec->rate ? spec->rate : means->rate))
                     : has_counter ? FIRST_COUNTER_PERIOD
                                   : 1;
    spec->period = MAX(event->period ? event->period : first, spec->least_period);
    spec->traits |= (event->period ? 0 : TRAIT_AUTOMATIC) |
                    (has_counter || each_second || spec->unit_count > 1 ? 0 : TRAIT_TALLIED);
}

static int open_unit(const struct event_spec *spec, uint64_t unit, uint64_t period)
{
    struct perf_event_attr request = {.sample_period = period,
                                      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ,
                                      .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                     PERF_FORMAT_TOTAL_TIME_RUNNING,
                                      .disabled = 1};
    event_spec_apply(spec, unit, &request);
    return (int)SYS(SYS_perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// Runs it for a moment, with the least skid that it grants. Returns 0 or an error number.
static int try_unit(struct event_spec *spec, uint64_t unit, struct counter_reading *sum)
{
    struct event_code *code = &spec->units[unit];
    code->precision = needs_counter(code) ? MOST_PRECISE : 0;
    int fd;
    while ((fd = open_unit(spec, unit, TRIAL_PERIOD)) < 0 && code->precision)
        code->precision--;
    if (fd < 0)
        return -fd;
    struct counter_reading reading = {0};
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    SYS(SYS_read, fd, &reading, sizeof reading);
    close(fd);
    counter_join(sum, reading);
    return 0;
}

static struct error *explain(const struct event_definition *event, int error)
{
    const struct event_code *code = event->spec.units;
    bool is_in_core = event->family != FAMILY_PMU && needs_counter(code);
    if (is_in_core && !pmu_has_core())
        return error_failure("this machine has no counter unit, as is usual in virtual machines; "
                             "turn its virtual PMU on, or use an event that 'sonde events' lists");
    if (error == EACCES || error == EPERM)
        return error_failure("the kernel does not let this user sample it; run as root, or choose "
                             "one that 'sonde events' lists");
    if (code->type == PERF_TYPE_BREAKPOINT)
        return error_failure(error == ENOSPC ? "all debug registers are taken; end the debugger or "
                                               "profiler that holds them"
                             : error == EINVAL ? "the kernel refuses that address; give one in the "
                                                 "program's memory"
                                               : "this machine has no watchpoints; use another");
    int counting = open_unit(&event->spec, 0, 0);
    if (counting >= 0)
        close(counting);
    if (counting >= 0 || (event->family == FAMILY_PMU && error == EINVAL))
        return error_failure("its unit cannot interrupt one thread for it, so it has no samples; "
                             "count it with 'perf stat'");
    return error_failure("this %s does not have it (%s); 'sonde events' lists those that work here",
                         is_in_core ? "processor" : "kernel", strerror(error));
}

struct error *event_try(struct event_definition *event, const struct event_means *means)
{
    struct event_spec *spec = &event->spec;
    if (means->refusal)
        return error_failure("%s", means->refusal->message);
    TRY(choose_modes(event, means));
    choose_period(event, means);
    // One kind of core may lack it. The count is then marked as an estimate.
    struct counter_reading sum = {0};
    uint64_t kept = 0;
    int error = 0;
    for (uint64_t unit = 0; unit < spec->unit_count; unit++)
        if (!(error = try_unit(spec, unit, &sum)))
            spec->units[kept++] = spec->units[unit];
    if (!kept)
        return explain(event, error);
    spec->unit_count = kept;
    bool must_move =
        strcmp(event->meaning, "cycles") == 0 || !strcmp(event->meaning, "instructions");
    if (!sum.enabled || (must_move && sum.running && !sum.value))
        return error_failure("it opens but never counts, as in some sandboxes and virtual "
                             "machines; run Sonde outside");
    return NULL;
}

static void do_nothing(int number)
{
    (void)number;
}

static uint64_t count_around_signal(const struct counter *tally, int number)
{
    enum {
        TRIES = 8
    };
    pid_t pid = getpid(), tid = sys_gettid();
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = counter_read_tally(tally);
        SYS(SYS_tgkill, pid, tid, number);
        uint64_t count = counter_read_tally(tally) - before;
        least = MIN(least, count);
    }
    return least;
}

// The delivery of a signal and the return from it lie outside the handler, which therefore cannot
// see what they add.
static uint64_t find_echo(const struct counter *tally)
{
    struct sigaction action;
    sigset_t set, mask;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing}, &action);
    sigprocmask(SIG_UNBLOCK, &set, &mask);
    uint64_t with = count_around_signal(tally, SIGURG), without = count_around_signal(tally, 0);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaction(SIGURG, &action, NULL);
    return with - MIN(without, with);
}

void event_rehearse(struct event_spec *spec)
{
    if (!(spec->traits & TRAIT_TALLIED) || spec->access)
        return;
    // This is never closed: the kernel patches its code for the first and the last event of a
    // kind, which would hold each of the program's processes up for tens of milliseconds.
    open_unit(spec, 0, 0);
    struct counter tally;
    if (spec->units->type != PERF_TYPE_TRACEPOINT || counter_open_tally(&tally, spec, 0))
        return;
    spec->echo = find_echo(&tally);
    counter_close(&tally);
    // With a shorter period, each signal would cause the next.
    spec->least_period = 2 * spec->echo + 1;
}
