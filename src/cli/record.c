#include "record/record.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/cpu_timer.h"
#include "base/choices.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "cli/record_command.h"
#include "cli/values.h"
#include "events/names.h"
#include "format/budget.h"
#include "profile/debug_copies.h"
#include "profile/kernel.h"
#include "record/child.h"

enum {
    DEFAULT_RATE = 997, // a prime, to stay out of step with periodic work
    DEFAULT_BUFFER = 256 << 10,
    LEAST_BUFFER = 4 << 10,
    MOST_BUFFER = 1 << 30,
    MOST_COMMENTS = 8 << 10,
};

enum {
    OUTPUT,
    REPLACE,
    RATE,
    EVENT,
    BLOCKED,
    LOCKS,
    TRACE,
    BUFFER_SIZE,
    STAGE,
    SYNC_CLOCKS,
    NO_OMP,
    NO_MPI,
    NO_JAVA,
    MPI_ADAPTER,
    SAMPLER,
    ONLY,
    DESCENDANTS,
    NO_DESCENDANTS,
    ONLY_RANKS,
    KEEP,
    PID,
    DELAY,
    DURATION,
    PAUSED,
    TOGGLE,
    MAX_SIZE,
    COMMENT,
    QUIET
};

static const char *const policies[KEEP_POLICIES] = {"changing", "all", "none"};

static const struct option options[] = {
    [OUTPUT] = {'o', "--output", "DIR",
                "write the experiment here instead of PROGRAM.N.sonde; never overwrites"},
    [REPLACE] = {'O', "--replace", "DIR",
                 "the same, but replace an earlier experiment (and nothing else)"},
    [RATE] = {'F', "--rate", "HZ", "samples per CPU second and thread (997)"},
    [EVENT] = {'e', "--event", "NAME[@PERIOD]",
               "also sample this event, which becomes a metric; repeat it or separate with commas. "
               "'sonde events' lists them"},
    [BLOCKED] = {0, "--blocked", NULL,
                 "also measure time off the CPU, as the metrics blocked and preempted"},
    [LOCKS] = {0, "--locks", NULL,
               "also measure contended POSIX mutexes, read-write locks and barriers"},
    [TRACE] = {0, "--trace", NULL,
               "keep every OpenMP and MPI event with its times, not only totals"},
    [BUFFER_SIZE] = {0, "--buffer-size", "BYTES", "a thread's buffer for MPI events (256K)"},
    [STAGE] = {0, "--stage", "DIR", "write to this local directory, and move the files at exit"},
    [SYNC_CLOCKS] =
        {0, "--sync-clocks", NULL,
         "compare the ranks' clocks at the start and the end; every rank must run under Sonde"},
    [NO_OMP] = {0, "--no-omp", NULL, "leave OpenMP's runtime alone, and only sample it"},
    [NO_MPI] = {0, "--no-mpi", NULL, "leave MPI alone, and only sample it"},
    [NO_JAVA] = {0, "--no-java", NULL, "leave a JVM alone, and only sample its native code"},
    [MPI_ADAPTER] = {0, "--mpi-adapter", "FILE",
                     "describes an MPI that is neither Open MPI nor of MPICH's family"},
    [SAMPLER] = {0, "--sampler", "NAME",
                 "sigtrap, perf, timer or external; auto takes the first that works",
                 WORDS_OF(sampler_names)},
    [ONLY] = {0, "--only", "REGEX", "record only processes whose executable's name matches"},
    [DESCENDANTS] =
        {0, "--descendants", "REGEX",
         "record the program, and of the processes that it starts only those that match"},
    [NO_DESCENDANTS] = {0, "--no-descendants", NULL, "record none of those"},
    [ONLY_RANKS] = {0, "--only-ranks", "LIST", "record only these ranks, such as 0,2-5"},
    [KEEP] = {0, "--keep", "WHICH",
              "copy sampled binaries into the experiment: changing (the default; all but those "
              "under /usr and /lib), all or none",
              WORDS_OF(policies)},
    [PID] = {'p', "--pid", "PID", "attach to a running process, until it ends or Ctrl-C"},
    [DELAY] = {0, "--delay", "SECONDS", "start recording after this long"},
    [DURATION] = {0, "--duration", "SECONDS",
                  "stop recording after this long; the program goes on"},
    [PAUSED] = {0, "--paused", NULL, "start paused, until --toggle's signal or sonde_resume()"},
    [TOGGLE] = {0, "--toggle", "SIGNAL", "pause or resume at each such signal, for example USR1"},
    [MAX_SIZE] = {0, "--max-size", "BYTES",
                  "a process's budget for samples, whose rate halves as it fills (256M, or less "
                  "with over 64 ranks)"},
    [COMMENT] = {0, "--comment", "TEXT", "keep this in the summary; may be repeated"},
    [QUIET] = {'q', "--quiet", NULL, "print no summary at the end"},
    {0},
};

static struct error *read_toggle(const char *text, int *number)
{
    // The kernel, the terminal, libc and the agent need these.
    static const int taken[] = {
        SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,  SIGKILL, SIGSEGV,   CPU_TIMER_USUAL_SIGNAL,
        SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGVTALRM, SIGSYS};
    TRY(values_parse_signal("--toggle", text, number));
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (*number == taken[i])
            return error_usage("--toggle cannot use %s, which has another job; take USR1 or USR2",
                               text);
    return NULL;
}

static struct error *read_target(const struct invocation *call, struct record_request *request)
{
    uint64_t pid = 0;
    TRY(values_parse_number("--pid", call->values[PID], 1, &pid));
    request->pid = (pid_t)MIN(pid, INT_MAX);
    if (!pid)
        return call->operand_count ? NULL
                                   : error_usage("no program to record; write 'sonde record "
                                                 "PROGRAM [ARGS]' or 'sonde record --pid PID'");
    if (call->operand_count)
        return error_usage("--pid and the program '%s' both say what to record; give one of them, "
                           "and --duration to limit the time",
                           call->operands[0]);
    if (request->sampler != SAMPLER_AUTO && request->sampler != SAMPLER_EXTERNAL)
        return error_usage("only the external sampler can attach; leave out --sampler");
    if (request->paused && !request->toggle_signal)
        return error_usage("nothing would end --paused after --pid; add --toggle SIGNAL");
    request->sampler = SAMPLER_AUTO;
    return NULL;
}

static struct error *read_interception(const struct invocation *call,
                                       struct record_request *request)
{
    request->interception = (call->values[NO_OMP] ? INTERCEPT_NO_OMP : INTERCEPT_OMP) |
                            (call->values[NO_MPI] ? INTERCEPT_NO_MPI : INTERCEPT_MPI) |
                            (call->values[NO_JAVA] ? INTERCEPT_NO_JAVA : 0) |
                            (call->values[SYNC_CLOCKS] ? INTERCEPT_SYNC_CLOCKS : 0) |
                            (call->values[LOCKS] ? INTERCEPT_LOCKS : 0) |
                            (call->values[TRACE] ? INTERCEPT_TRACE : 0);
#ifndef AGENT_INTERCEPTS
    if (request->interception & (INTERCEPT_SYNC_CLOCKS | INTERCEPT_LOCKS | INTERCEPT_TRACE))
        return error_usage(
            "--locks, --trace and --sync-clocks work on x86-64 and AArch64 only; leave them out");
#endif
    static const size_t need_agent[] = {LOCKS, TRACE, SYNC_CLOCKS, MPI_ADAPTER, STAGE};
    for (size_t i = 0; i < COUNT_OF(need_agent); i++)
        if (call->values[need_agent[i]] &&
            (call->values[PID] || request->sampler == SAMPLER_EXTERNAL))
            return error_usage(
                "%s needs Sonde's agent in the program, which %s rules out; leave out "
                "one of them",
                options[need_agent[i]].name, call->values[PID] ? "--pid" : "--sampler external");
    if (call->values[NO_MPI] && (call->values[SYNC_CLOCKS] || call->values[MPI_ADAPTER]))
        return error_usage(
            "%s has Sonde take part in MPI, which --no-mpi rules out; leave out one of them",
            options[call->values[SYNC_CLOCKS] ? SYNC_CLOCKS : MPI_ADAPTER].name);
    return NULL;
}

static struct error *read_descendants(const struct invocation *call, struct record_request *request)
{
    static const char matches_nothing[] = ".^";
    const char *pattern =
        call->values[NO_DESCENDANTS] ? matches_nothing : call->values[DESCENDANTS];
    if (!pattern)
        return NULL;
    const char *name = options[call->values[NO_DESCENDANTS] ? NO_DESCENDANTS : DESCENDANTS].name;
    size_t rival = call->values[ONLY] ? ONLY : call->values[PID] ? PID : DESCENDANTS;
    if (call->values[rival] && options[rival].name != name)
        return error_usage("%s and %s both choose the processes; give one of them", name,
                           options[rival].name);
    request->only = *pattern ? pattern : NULL;
    request->spares_founder = true;
    return NULL;
}

static struct error *read_buffer_size(const char *text, uint64_t *size)
{
    *size = DEFAULT_BUFFER;
    TRY(values_parse_bytes("--buffer-size", text, size));
    if (*size < LEAST_BUFFER || *size > MOST_BUFFER)
        return error_usage("--buffer-size cannot be '%s'; give a size from 4K to 1G", text);
    *size -= *size % CHUNK_ALIGNMENT;
    return NULL;
}

static struct error *read_max_size(const char *text, uint64_t *size)
{
    TRY(values_parse_bytes("--max-size", text, size));
    return text && *size < BUDGET_LEAST
               ? error_usage("--max-size cannot be '%s'; give 8K or more", text)
               : NULL;
}

// Leaves the list in its plainest form.
static struct error *read_ranks(const char *text, struct text *list)
{
    SCOPED(ranges) ranks = {0};
    if (text)
        TRY(filters_read_list("--only-ranks", text, &ranks));
    ranges_join(&ranks);
    ranges_describe(list, &ranks);
    return NULL;
}

static void say(const char *message)
{
    console_say("%s", message);
}

static void keep_quiet(const char *message)
{
    (void)message;
}

struct record_request record_defaults(void)
{
    return (struct record_request){.rate = DEFAULT_RATE,
                                   .sampler = SAMPLER_AUTO,
                                   .keep = KEEP_CHANGING,
                                   .interception = INTERCEPT_OMP | INTERCEPT_MPI,
                                   .buffer_size = DEFAULT_BUFFER,
                                   .warn = console_warn,
                                   .inform = say};
}

static struct error *read_request(const struct invocation *call, struct record_request *request)
{
    *request =
        (struct record_request){.command = call->operands,
                                .output = call->values[call->values[REPLACE] ? REPLACE : OUTPUT],
                                .may_replace = call->values[REPLACE] != NULL,
                                .rate = DEFAULT_RATE,
                                .only = call->values[ONLY],
                                .stage = call->values[STAGE],
                                .mpi_adapter = call->values[MPI_ADAPTER],
                                .paused = call->values[PAUSED] != NULL,
                                .blocked = call->values[BLOCKED] != NULL,
                                .warn = console_warn,
                                .inform = call->values[QUIET] ? keep_quiet : say};
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the experiment; give one of them");
    TRY(values_parse_number("the rate", call->values[RATE], 1, &request->rate));
    size_t sampler = SAMPLER_AUTO;
    if (call->values[SAMPLER])
        TRY(choices_pick(sampler_names, SAMPLER_KINDS, "sampler", call->values[SAMPLER], &sampler));
    request->sampler = (enum sampler_kind)sampler;
    size_t policy = KEEP_CHANGING;
    if (call->values[KEEP])
        TRY(choices_pick(policies, KEEP_POLICIES, "choice of --keep", call->values[KEEP], &policy));
    request->keep = (enum keep_policy)policy;
    TRY(values_parse_seconds("--delay", call->values[DELAY], true, &request->delay));
    TRY(values_parse_seconds("--duration", call->values[DURATION], false, &request->duration));
    TRY(read_toggle(call->values[TOGGLE], &request->toggle_signal));
    TRY(read_buffer_size(call->values[BUFFER_SIZE], &request->buffer_size));
    TRY(read_max_size(call->values[MAX_SIZE], &request->max_size));
    TRY(read_interception(call, request));
    TRY(read_descendants(call, request));
    return read_target(call, request);
}

static void print_summary(const struct profile *profile, const char *experiment)
{
    SCOPED(text) figures = {0};
    experiments_describe(&figures, profile);
    console_say("%s", figures.chars);
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
    SCOPED(text) next = {0};
    experiments_add_argument(&next, experiment);
    console_say("to see where the time went, run: sonde report%s", next.chars);
}

static void finish(struct record_result *result, bool is_quiet)
{
    if (is_quiet && !kallsyms_has_addresses())
        return;
    if (!is_quiet && WIFSIGNALED(result->wait_status) && isatty(STDERR_FILENO))
        fputc('\n', stderr); // after the terminal's "^C"
    SCOPED(profile) *profile = profile_create();
    struct error *error = summary_load(profile, &result->experiment, 1, &experiments_hooks);
    if (!error)
        kernel_keep_symbols(profile);
    if (!is_quiet && error)
        console_warn(error->message);
    else if (!is_quiet)
        print_summary(profile, result->experiment);
    error_destroy(error);
}

struct error *record_command_run(const struct invocation *call,
                                 const struct record_variant *variant, int *status)
{
    struct record_request request;
    TRY(read_request(call, &request));
    SCOPED(text) ranks = {0};
    TRY(read_ranks(call->values[ONLY_RANKS], &ranks));
    request.only_ranks = ranks.chars;
    SCOPED(event_list) list = {0};
    SCOPED(text) comments = {0};
    VECTOR_EACH(given, &call->given) {
        if (given->place == EVENT)
            TRY(event_list_add(&list, given->value));
        else if (given->place == COMMENT)
            text_format(&comments, "%s%s", comments.chars ? "\n" : "", given->value);
    }
    if (comments.length > MOST_COMMENTS)
        return error_usage("the comments are too long; keep them under %d bytes", MOST_COMMENTS);
    if (variant->only_checks)
        return NULL;
    request.comments = comments.chars;
    request.stem = variant->stem;
    request.suffix = variant->suffix;
    request.events = list.events.items;
    request.event_count = list.events.count;
    struct record_result result = {.ending = JOB_ENDED};
    TRY(request.pid ? record_attach(&request, &result) : record_run(&request, &result));
    if (result.ending != JOB_GOES_ON)
        debug_copies_add(result.experiment, request.keep);
    if (result.ending != JOB_GOES_ON && result.measurable)
        finish(&result, call->values[QUIET] || result.ending == JOB_ENDED_AGAIN);
    if (result.ending == JOB_ENDED && result.measurable && variant->finish)
        variant->finish(result.experiment);
    free(result.experiment);
    *status = child_imitate(result.wait_status);
    return NULL;
}

static struct error *run(const struct invocation *call, int *status)
{
    return record_command_run(call, &(struct record_variant){0}, status);
}

#define HAS_STACKS "leave it out, since whole stacks are always recorded"

const struct command command_record = {
    .name = "record",
    .operands = "[OPTIONS] [--] PROGRAM [ARGS]",
    .summary = "run a program and measure it",
    .description = "Runs PROGRAM as it is and samples the whole call stack of each of its threads "
                   "and child processes. "
                   "Ends with the program's exit status or signal; with 125 if Sonde fails, 126 if "
                   "the program cannot be run, and 127 if it is not found.",
    .options = options,
    .foreign =
        (const struct foreign_option[]){{"-g", HAS_STACKS}, {"--call-graph", HAS_STACKS}, {0}},
    .examples =
        (const struct example[]){
            {"sonde record ./app input.dat", "Write app.1.sonde."},
            {"sonde record -F 5000 -O short.sonde ./app",
             "Sample a short run more often, replacing the last try."},
            {"sonde record -e cycles,instructions,page-faults ./app", "Count events too."},
            {"sonde record --trace mpirun -np 4 ./app", "Record all ranks, with each MPI call."},
            {"sonde record --only '^cc1' make -j4",
             "Record the compilers of a build, and not make or the shells."},
            {"sonde record --delay 60 --duration 10 ./app",
             "Record ten seconds, after the first minute."},
            {"sonde record --pid 4711 --duration 5", "Look at a process that is running already."},
            {0}},
    .runs_program = true,
    .run = run,
};
