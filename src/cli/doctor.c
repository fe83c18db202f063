#include <dlfcn.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/kernel.h"
#include "agent/settings.h"
#include "cli/command.h"
#include "cli/console.h"
#include "events/names.h"
#include "format/writer.h"
#include "output/escape.h"
#include "record/event_trial.h"
#include "record/installation.h"
#include "record/machine.h"

enum verdict {
    GOOD,
    LIMITED,
    MISSING
};

__attribute__((format(printf, 3, 4))) static void tell(enum verdict verdict, const char *subject,
                                                       const char *format, ...)
{
    enum {
        INDENT = 26
    };
    static const char *const words[] = {"ok", "limited", "no"};
    SCOPED(text) raw = {0};
    SCOPED(text) line = {0};
    text_format(&raw, "%-8s %-16s ", words[verdict], subject);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    escape_printable(&line, raw.chars);
    render_paragraph(stdout, line.chars, console_terminal().width, INDENT);
}

// Tells how a check went, and releases its error.
static bool tell_outcome(const char *subject, struct error *error, const char *if_good)
{
    bool good = !error;
    tell(good ? GOOD : MISSING, subject, "%s", good ? if_good : error->message);
    error_destroy(error);
    return good;
}

static bool check_installation(void)
{
    SCOPED_FREE char *agent = NULL;
    struct error *error = installation_find_agent(AGENT_FILE, &agent);
    bool found = tell_outcome("agent", error, agent);
#ifdef __x86_64__
    SCOPED_FREE char *decoder = installation_file(DECODER_FILE);
    void *library = dlopen(decoder, RTLD_NOW | RTLD_LOCAL);
    if (library) {
        tell(GOOD, "decoder", "stacks pass through code without unwind tables");
        dlclose(library);
    } else {
        tell(LIMITED, "decoder",
             "%s; stacks stop in code without unwind tables until Sonde is installed again",
             dlerror());
    }
#endif
    return found;
}

// Returns the one that `record` would take, or SAMPLER_AUTO if none works.
static enum sampler_kind check_samplers(void)
{
    SCOPED_FREE char *timer =
        string_format("works wherever perf events do not, at up to %" PRIu64 " samples a second",
                      NS_PER_SECOND / kernel_tick());
    const char *const merits[SAMPLER_KINDS] = {
        [SAMPLER_SIGTRAP] = "the cheapest",
        [SAMPLER_PERF] = "for kernels before 6.1, and under debuggers",
        [SAMPLER_TIMER] = timer,
        [SAMPLER_EXTERNAL] = "for static, musl, Go and sanitizer builds, and for --pid"};
    bool perf_is_fatal = machine_perf_is_fatal();
    enum sampler_kind chosen = SAMPLER_AUTO;
    for (enum sampler_kind kind = SAMPLER_SIGTRAP; kind < SAMPLER_KINDS; kind++) {
        SCOPED_FREE char *subject = string_format("sampler %s", sampler_names[kind]);
        if (tell_outcome(subject, machine_try_sampler(kind, perf_is_fatal), merits[kind]) &&
            !chosen)
            chosen = kind;
    }
    return chosen;
}

static void check_kernel_time(enum sampler_kind sampler)
{
    if (sampler == SAMPLER_SIGTRAP && machine_samples_kernel() && kernel_defers_sigtrap())
        tell(GOOD, "kernel time", "sampled at the full rate");
    else if (kernel_has_safe_cpu_timers())
        tell(GOOD, "kernel time",
             "sampled at the scheduler's tick; the full rate needs the sigtrap sampler and "
             "kernel.perf_event_paranoid=1, and Linux 6.11");
    else
        tell(LIMITED, "kernel time",
             "perf events leave it <unsampled>, and the timer can interrupt system calls; Linux "
             "5.10 mends both on x86, and 5.16 on AArch64");
}

static void check_events(void)
{
    SCOPED(event_means) means = event_means_find(SAMPLER_AUTO, 1);
    struct event_definition cycles;
    struct error *error = names_find("cycles", &cycles);
    if (!error)
        error = event_try(&cycles, &means);
    if (error)
        tell(LIMITED, "counters", "%s", error->message);
    else
        tell(GOOD, "counters", "cycles can be sampled; 'sonde events' lists the others");
    error_destroy(error);
}

static void check_limits(enum sampler_kind sampler)
{
    if (sampler == SAMPLER_SIGTRAP || sampler == SAMPLER_PERF) {
        tell(GOOD, "highest rate", "%" PRIu64 " samples a second and thread", machine_max_rate());
        uint64_t lockable = sys_limit(RLIMIT_MEMLOCK);
        if (lockable < RLIM_INFINITY && geteuid() != 0)
            tell(GOOD, "locked memory",
                 "enough for %" PRIu64 " threads or more; those past 'ulimit -l' take the timer",
                 lockable / sys_page_size() / 2);
    }
    if (access(".", W_OK))
        tell(LIMITED, "this directory", "not writable; record with -o DIR");
    else if (data_file_mode_for(".") == WRITE_MAPPED)
        tell(GOOD, "this directory", "every sample survives a crash of the program");
    else
        tell(LIMITED, "this directory",
             "written periodically, so a crash loses the last 3%% of the samples; on ext4, XFS or "
             "tmpfs it loses none");
}

static struct error *run(const struct invocation *call, int *status)
{
    if (call->operand_count)
        return error_usage("doctor takes no '%s'; write 'sonde doctor'", call->operands[0]);
    struct utsname names;
    uname(&names);
    long paranoia;
    if (machine_perf_paranoia(&paranoia))
        tell(GOOD, "kernel", "Linux %s on %s, perf_event_paranoid %ld", names.release,
             names.machine, paranoia);
    else
        tell(LIMITED, "kernel", "Linux %s on %s, which shows no perf events", names.release,
             names.machine);
    bool installed = check_installation();
    enum sampler_kind sampler = check_samplers();
    check_kernel_time(sampler);
    check_events();
    check_limits(sampler);
    if (installed && sampler != SAMPLER_AUTO) {
        printf("\nSonde can record here, with the %s sampler.\n", sampler_names[sampler]);
    } else {
        printf("\nSonde cannot record here; see the lines marked 'no'.\n");
        *status = EXIT_FAILURE;
    }
    return NULL;
}

const struct command command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "tell what this machine permits, and how to get the rest",
    .description = "Tries each way of sampling as the current user, and checks the installation "
                   "and this directory. Exits with 1 if Sonde cannot record at all.",
    .options = (const struct option[]){{0}},
    .examples = (const struct example[]){{"sonde doctor", "Check this machine."},
                                         {"srun sonde doctor",
                                          "Check a cluster's compute node, which may permit less."},
                                         {0}},
    .run = run,
};
