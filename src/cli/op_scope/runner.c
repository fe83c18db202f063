// op_scope_runner: a recording that the environment describes.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/op_scope/programs.h"
#include "cli/record_command.h"
#include "compat/op_scope/choice.h"
#include "compat/op_scope/location.h"
#include "compat/op_scope/script.h"
#include "mpi/rank.h"
#include "profile/debug_copies.h"
#include "profile/kernel.h"
#include "profile/quality.h"
#include "profile/ranks.h"
#include "record/child.h"

struct runner {
    struct op_choice choice;
    VECTOR(char *) command; // ends with NULL
    char *only;
    char *location, *place; // NULL without OP_SCOPE_CTRLOC
    char *draft;            // where the run goes until it has earned that place; may be NULL
    bool is_rank;
};

static void runner_drop(struct runner *runner)
{
    op_choice_drop(&runner->choice);
    VECTOR_FREE(&runner->command);
    free(runner->only);
    free(runner->location);
    free(runner->place);
    free(runner->draft);
}

// Consumes the error, which must not take the place of the program's status.
static bool succeeds(struct error *error)
{
    if (error)
        console_warn(error->message);
    error_destroy(error);
    return !error;
}

// A launcher may start and yet fail to start the program, so an earlier run stays until the end.
// A rank's program is past its launcher, and the ranks find each other by the experiment's name.
static struct error *choose_place(struct runner *runner)
{
    const char *name = environment_option("OP_SCOPE_CTRLOC");
    if (!name)
        return NULL;
    TRY(op_location_create(name, &runner->location));
    runner->place = op_location_place(runner->location, &runner->choice.legend);
    if (runner->is_rank || !experiment_exists(runner->place))
        return NULL;
    runner->draft = string_format("%s.new", runner->place);
    return op_location_check(runner->place);
}

static struct error *write_script(const struct runner *runner, const char *experiment)
{
    SCOPED(file_list) experiments = {0};
    if (runner->location)
        op_location_list(runner->location, &experiments);
    char *path = experiments.paths.count ? NULL : realpath(experiment, NULL);
    if (path)
        *VECTOR_ADD(&experiments.paths) = path;
    return op_script_write(&experiments);
}

static void on_start(void *context, const char *experiment)
{
    const struct runner *runner = context;
    succeeds(op_legend_write(&runner->choice.legend, experiment));
    if (runner->is_rank) // a launcher that ends its job may leave no rank the time for it
        error_destroy(write_script(runner, experiment));
}

// Other samples are allowed for, as those of a shell around the launcher.
static bool has_only_launched(const struct profile *profile, int wait_status)
{
    bool has_launcher = false;
    uint64_t other_samples = 0;
    VECTOR_EACH(thread, &profile->threads) {
        const char *name = profile->processes.items[thread->process].name;
        bool is_launcher = name && rank_is_launcher(name);
        has_launcher |= is_launcher;
        other_samples += is_launcher ? 0 : thread->samples;
    }
    return wait_status && has_launcher && !ranks_count(profile) && other_samples < FEW_SAMPLES;
}

static void sum_up(const struct profile *profile, const char *experiment, bool has_script)
{
    SCOPED(text) line = {0};
    experiments_describe(&line, profile);
    console_say("%s", line.chars);
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
    text_truncate(&line, 0);
    text_add_shell_word(&line, experiment);
    if (has_script)
        console_say("the run is in %s; ./" OP_SCRIPT " shows it, and with --stats prints it",
                    line.chars);
    else
        console_say("to see the run, run: op_scope %s", line.chars);
}

static void give_up(const struct runner *runner, const char *experiment)
{
    const char *executable = environment_option("OP_SCOPE_EXE");
    if (executable)
        console_say("no process of %s was measured; check the command and OP_SCOPE_EXE",
                    executable);
    else
        console_say("no program was measured; check the command");
    if (!runner->is_rank)
        op_location_discard(experiment);
}

static void finish(const struct runner *runner, struct record_result *result, enum keep_policy keep)
{
    debug_copies_add(result->experiment, keep);
    if (WIFSIGNALED(result->wait_status) && isatty(STDERR_FILENO))
        fputc('\n', stderr); // after the terminal's "^C"
    SCOPED(profile) *profile = profile_create();
    if (!succeeds(summary_load(profile, &result->experiment, 1, &experiments_hooks)) ||
        has_only_launched(profile, result->wait_status)) {
        give_up(runner, result->experiment);
        return;
    }
    kernel_keep_symbols(profile);
    if (result->ending == JOB_ENDED_AGAIN)
        return;
    if (runner->draft && !succeeds(op_location_replace(runner->draft, runner->place))) {
        sum_up(profile, runner->draft, false);
        return;
    }
    const char *experiment = runner->place ? runner->place : result->experiment;
    sum_up(profile, experiment, succeeds(write_script(runner, experiment)));
}

static struct error *run(const struct invocation *call, int *status)
{
    if (!call->operand_count)
        return error_usage("no program to run; write 'op_scope_runner PROGRAM [ARGS]'");
    struct rank rank = rank_find(environ);
    SCOPED(runner) runner = {.is_rank = rank.variable != NULL};
    if (*call->operands[0] == '-')
        *VECTOR_ADD(&runner.command) = "mpiexec";
    for (size_t i = 0; i <= call->operand_count; i++)
        *VECTOR_ADD(&runner.command) = call->operands[i];
    struct record_request request = record_defaults();
    TRY(op_choice_read(&runner.choice, environment_option("OP_SCOPE_EVENTS"), request.rate));
    if (environment_option("OP_SCOPE_EXE"))
        TRY(op_choice_read_executable(environment_option("OP_SCOPE_EXE"), &runner.only));
    TRY(op_script_check());
    TRY(choose_place(&runner));
    if (runner.choice.fallback && !rank.number) // the others would say the same
        console_say("%s", runner.choice.fallback);
    request.command = runner.command.items;
    request.events = runner.choice.recorded.events.items;
    request.event_count = runner.choice.recorded.events.count;
    request.only = runner.only;
    request.output = runner.draft ? runner.draft : runner.place;
    request.may_replace = true;
    request.maker = (struct record_maker){op_location_check, on_start, &runner};
    struct record_result result = {.ending = JOB_ENDED};
    TRY(record_run(&request, &result));
    if (result.ending != JOB_GOES_ON)
        finish(&runner, &result, request.keep);
    free(result.experiment);
    *status = child_imitate(result.wait_status);
    return NULL;
}

// Any other option is mpiexec's.
static struct error *parse(const struct command *command, char **arguments, struct invocation *call)
{
    (void)command;
    const char *first = *arguments ? *arguments : "";
    call->wants_help = strcmp(first, "--help") == 0 || (strcmp(first, "-h") == 0 && !arguments[1]);
    call->operands = arguments + (strcmp(first, "--") == 0);
    while (call->operands[call->operand_count])
        call->operand_count++;
    return NULL;
}

static void list_variables(void)
{
    printf("\nVariables:\n");
    help_print_item("OP_SCOPE_EVENTS",
                    "events, separated by commas, each with an optional @BUCKET_SIZE; by default "
                    "" OP_CLOCK ", or CPU time where that cannot be counted");
    help_print_item("OP_SCOPE_EXE", "measure only this executable, under a launcher or a script");
    help_print_item("OP_SCOPE_CTRLOC",
                    "the directory for measurements, where a run replaces one of the same events "
                    "and joins those of others; by default each run is a new PROGRAM.N.sonde here");
    help_print_item("OP_SCOPE_DISLOC", "where the script caches derived data for libraries");
    help_print_item("OP_SCOPE_EXE_DISLOC", "the same for the executable");
}

const struct op_program op_program_runner = {
    {.name = "op_scope_runner",
     .operands = "PROGRAM [ARGS]",
     .description = "Runs and measures PROGRAM, and leaves the script ./" OP_SCRIPT ", which shows "
                    "the run. A command that starts with an option is given to mpiexec. Ends with "
                    "the program's exit status or signal; with 125 if Sonde fails, 126 if the "
                    "program cannot be run, and 127 if it is not found.",
     .options = (const struct option[]){{0}},
     .examples =
         (const struct example[]){
             {"op_scope_runner ./app input.dat && ./op_scope_ui -p 0",
              "Print the routines of its first thread."},
             {"OP_SCOPE_EXE=./app op_scope_runner -np 4 ./app", "Measure four ranks."},
             {"srun op_scope_runner ./app", "The same under any launcher."},
             {0}},
     .add_help = list_variables,
     .runs_program = true,
     .run = run},
    parse};
