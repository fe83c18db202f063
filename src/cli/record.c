#include "record/record.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/choices.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "profile/load.h"
#include "record/child.h"

enum {
    DEFAULT_RATE = 997
}; // a prime, to stay out of step with periodic work

enum {
    OUTPUT,
    REPLACE,
    RATE,
    SAMPLER,
    ONLY,
    QUIET
};

static const struct option options[] = {
    [OUTPUT] = {'o', "--output", "DIR",
                "write the experiment here instead of PROGRAM.N.sonde; never overwrites"},
    [REPLACE] = {'O', "--replace", "DIR",
                 "the same, but replace an earlier experiment (and nothing else)"},
    [RATE] = {'F', "--rate", "HZ", "samples per CPU second and thread (997)"},
    [SAMPLER] = {0, "--sampler", "NAME", "sigtrap, perf or timer; auto takes the first that works"},
    [ONLY] = {0, "--only", "REGEX", "record only processes whose executable's name matches"},
    [QUIET] = {'q', "--quiet", NULL, "print no summary at the end"},
    {0},
};

static struct error *read_request(const struct invocation *call, struct record_request *request)
{
    *request =
        (struct record_request){.command = call->operands,
                                .output = call->values[call->values[REPLACE] ? REPLACE : OUTPUT],
                                .may_replace = call->values[REPLACE] != NULL,
                                .rate = DEFAULT_RATE,
                                .only = call->values[ONLY],
                                .warn = console_warn};
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the experiment; give one of them");
    TRY(command_parse_number("the rate", call->values[RATE], 1, &request->rate));
    size_t sampler = SAMPLER_AUTO;
    if (call->values[SAMPLER])
        TRY(choices_pick(sampler_names, SAMPLER_KINDS, "sampler", call->values[SAMPLER], &sampler));
    request->sampler = (enum sampler_kind)sampler;
    return call->operand_count
               ? NULL
               : error_usage("no program to record; write 'sonde record PROGRAM [ARGS]'");
}

static void print_summary(char *experiment)
{
    SCOPED(profile) *profile = profile_create();
    struct error *error = profile_load(profile, &experiment, 1);
    if (error) {
        console_warn(error->message);
        error_destroy(error);
        return;
    }
    SCOPED(text) figures = {0};
    experiments_describe(&figures, profile);
    console_say("%s", figures.chars);
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
    SCOPED(text) next = {0};
    experiments_add_argument(&next, experiment);
    console_say("to see where the time went, run: sonde report%s", next.chars);
}

static struct error *run(const struct invocation *call, int *status)
{
    struct record_request request;
    TRY(read_request(call, &request));
    struct record_result result;
    TRY(record_run(&request, &result));
    if (!call->values[QUIET] && result.measurable) {
        if (WIFSIGNALED(result.wait_status) && isatty(STDERR_FILENO))
            fputc('\n', stderr); // after the terminal's "^C"
        print_summary(result.experiment);
    }
    free(result.experiment);
    *status = child_imitate(result.wait_status);
    return NULL;
}

const struct command command_record = {
    .name = "record",
    .operands = "[OPTIONS] [--] PROGRAM [ARGS]",
    .summary = "run a program and measure it",
    .description = "Runs PROGRAM as it is and samples the whole call stack of each of its threads "
                   "and child processes. "
                   "Ends with the program's exit status or signal; with 125 if Sonde fails, 126 if "
                   "the program cannot be run, and 127 if it is not found.",
    .options = options,
    .examples =
        (const struct example[]){{"sonde record ./app input.dat", "Write app.1.sonde."},
                                 {"sonde record -F 5000 -O short.sonde ./app",
                                  "Sample a short run more often, replacing the last try."},
                                 {"sonde record --only '^cc1' make -j4",
                                  "Record the compilers of a build, and not make or the shells."},
                                 {0}},
    .runs_program = true,
    .run = run,
};
