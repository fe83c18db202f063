#include <unistd.h>

#include "base/parallel.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/values.h"
#include "summary/trace_store.h"
#include "views/view.h"

enum {
    JOBS,
    LIBRARY,
    ADAPTER,
    QUIET
};

static const struct option options[] = {
    [JOBS] = {'j', "--jobs", "N",
              "threads in each rank; by default one for each of its processors"},
    [LIBRARY] = {0, "--mpi-library", "FILE", "the launcher's MPI, if it is not found by itself"},
    [ADAPTER] = {0, "--mpi-adapter", "FILE", "as for 'record'"},
    [QUIET] = {'q', "--quiet", NULL, "print nothing but warnings"},
    {0},
};

// Without MPI the first rank does it all, and a size of 0 tells the others to leave it at that.
static struct error *form_team(const struct invocation *call, struct team *team)
{
    struct rank rank = rank_find(environ);
    *team = (struct team){.size = 1};
    if (!rank.variable || rank.size == 1)
        return NULL;
    struct error *error = team_join(team, rank, call->values[LIBRARY], call->values[ADAPTER]);
    if (!error || call->values[LIBRARY] || call->values[ADAPTER])
        return error;
    if (!rank.number)
        console_say("rank 0 works alone, since %s", error->message);
    error_destroy(error);
    *team = (struct team){.size = !rank.number};
    return NULL;
}

// Names the code, keeps the statistics of the commonest views, and indexes the trace.
static struct error *warm_up(const struct invocation *call, char *experiment, bool was_fresh)
{
    static const struct view *const commonest[] = {&view_functions, &view_tree, &view_lines};
    bool is_traced = false;
    for (size_t i = 0; i < COUNT_OF(commonest); i++) {
        SCOPED(profile) *profile = profile_create();
        TRY(experiments_load(profile, &experiment, 1, commonest[i]->naming));
        SCOPED(table) table = {0};
        TRY(view_run(commonest[i], profile, &(struct query){.with_stats = true, .limit = 1},
                     &table));
        TRY(summary_check(profile));
        if (i)
            continue;
        SCOPED(text) line = {0};
        experiments_describe(&line, profile);
        if (!call->values[QUIET])
            console_say("%s %s: %s", experiment,
                        was_fresh ? "has its summary already" : "has a summary", line.chars);
        VECTOR_EACH(warning, &profile->warnings)
            console_warn(*warning);
        is_traced = profile->sync.interception & INTERCEPT_TRACE && profile->mpi.worlds.count;
    }
    return is_traced ? trace_store_make(experiment, &experiments_hooks) : NULL;
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    uint64_t jobs = 0;
    TRY(values_parse_number("--jobs", call->values[JOBS], 1, &jobs));
    parallel_set_width(jobs);
    experiments_survive_size_limit();
    if (call->operand_count > 1)
        return error_usage("analyze takes one experiment; run it once for each");
    SCOPED_FREE char *newest = NULL;
    if (!call->operand_count)
        TRY(experiments_find_newest(&newest));
    char *experiment = newest ? newest : call->operands[0];
    struct team team;
    TRY(form_team(call, &team));
    if (!team.size)
        return NULL;
    bool was_fresh;
    struct error *error = summary_make(experiment, &team, &experiments_hooks, &was_fresh);
    team_leave(&team);
    return error || team.rank ? error : warm_up(call, experiment, was_fresh);
}

const struct command command_analyze = {
    .name = "analyze",
    .operands = "[OPTIONS] [EXPERIMENT]",
    .summary = "sum up a large run, so that its reports open at once",
    .description = "Reads the experiment, or the newest in this directory, on all processors, and "
                   "writes a summary into it. Under mpirun or srun the ranks share the work. "
                   "'report' makes the summary by itself when that pays.",
    .options = options,
    .examples =
        (const struct example[]){{"sonde analyze app.1.sonde", "On this machine."},
                                 {"srun -n 16 -c 32 sonde analyze app.1.sonde", "On 16 nodes."},
                                 {0}},
    .run = run,
};
