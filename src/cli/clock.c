#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sys.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "cli/values.h"
#include "clock/file.h"
#include "clock/sampling.h"
#include "mpi/exchange.h"

enum {
    POINTS,
    WINDOW,
    DELAY,
    OUTPUT,
    REPLACE,
    INPUT,
    LIBRARY,
    ADAPTER
};

enum {
    DEFAULT_DELAY = 1000,
    MAX_POINTS = 100000,
    MAX_DELAY = 60000000
};

static const struct option options[] = {
    [POINTS] = {0, "--points", "N", "samples of each clock (32)"},
    [WINDOW] = {0, "--window", "W", "each is replaced by the median of the last W (5)"},
    [DELAY] = {0, "--delay", "MICROSECONDS", "the pause between two samples (1000)"},
    [OUTPUT] = {'o', "--output", "FILE",
                "write here; overwrites only the file of --input. '-', the default, is standard "
                "output"},
    [REPLACE] = {'O', "--replace", "FILE", "the same, but replace an earlier file"},
    [INPUT] = {0, "--input", "FILE",
               "the samples from before the program, to which these are added"},
    [LIBRARY] = {0, "--mpi-library", "FILE", "the launcher's MPI, if it is not found by itself"},
    [ADAPTER] = {0, "--mpi-adapter", "FILE", "as for 'record'"},
    {0},
};

struct request {
    uint64_t points, window, delay;
    const char *path;
    bool may_replace;
};

static struct error *read_number(const struct invocation *call, size_t place, uint64_t least,
                                 uint64_t most, uint64_t *number)
{
    TRY(values_parse_number(options[place].name, call->values[place], least, number));
    return *number <= most ? NULL
                           : error_usage("%s cannot be '%s'; give at most %ju", options[place].name,
                                         call->values[place], (uintmax_t)most);
}

static struct error *read_request(const struct invocation *call, struct request *request)
{
    *request = (struct request){EXCHANGE_POINTS, EXCHANGE_WINDOW, DEFAULT_DELAY,
                                call->values[call->values[REPLACE] ? REPLACE : OUTPUT]};
    request->may_replace =
        call->values[REPLACE] || (request->path && call->values[INPUT] &&
                                  files_are_same(request->path, call->values[INPUT]));
    if (call->operand_count)
        return error_usage("'sonde clock' takes only options; write -o %s", call->operands[0]);
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the output; give one of them");
    TRY(read_number(call, POINTS, 1, MAX_POINTS, &request->points));
    TRY(read_number(call, WINDOW, 1, CLOCK_MAX_WINDOW, &request->window));
    return read_number(call, DELAY, 0, MAX_DELAY, &request->delay);
}

static uint32_t next_series(const struct clock_pairs *pairs)
{
    uint32_t next = 0;
    VECTOR_EACH(pair, &pairs->each)
        VECTOR_EACH(sample, &pair->samples)
            next = MAX(next, sample->series + 1);
    return next;
}

static void describe(const struct team *team, const struct clock_pairs *pairs, uint32_t series)
{
    size_t clocks = 1;
    double error = 0;
    VECTOR_EACH(pair, &pairs->each) {
        const struct clock_sample *last = &pair->samples.items[pair->samples.count - 1];
        if (last->series != series)
            continue;
        clocks++;
        error = fmax(error, clock_fit(pair, last->point.time, last->point.time).error);
    }
    if (clocks == 1)
        console_say("%d rank%s on one clock, so there is nothing to correct", team->size,
                    string_plural((size_t)team->size));
    else
        console_say("%d ranks on %zu clocks, each compared with another to within %.1f us%s",
                    team->size, clocks, error / NS_PER_US,
                    series ? ""
                           : "; for the drift, run this again after the program, with --input");
}

static struct error *write_samples(const struct request *request, struct clock_pairs *pairs)
{
    VECTOR_EACH(pair, &pairs->each)
        pair->window = request->window;
    FILE *stream;
    TRY(output_file_open(request->path, request->may_replace, &stream));
    clock_file_write(stream, pairs);
    return output_file_close(stream, request->path);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    struct request request;
    TRY(read_request(call, &request));
    struct rank rank = rank_find(environ);
    if (!rank.variable)
        return error_usage(
            "'sonde clock' compares the hosts of an MPI job; start it on each, as in "
            "'mpirun --map-by node sonde clock -o FILE'");
    struct team team = {0};
    TRY(team_join(&team, rank, call->values[LIBRARY], call->values[ADAPTER]));
    SCOPED(clock_pairs) pairs = {0};
    // The others would wait for ever if this rank gave up at once.
    struct error *error =
        !team.rank && call->values[INPUT] ? clock_file_read(call->values[INPUT], &pairs) : NULL;
    uint32_t series = next_series(&pairs);
    sampling_run(&team, request.points, request.delay * NS_PER_US, series, &pairs);
    team_leave(&team);
    if (error || team.rank)
        return error;
    TRY(write_samples(&request, &pairs));
    describe(&team, &pairs, series);
    return NULL;
}

const struct command command_clock = {
    .name = "clock",
    .operands = "[OPTIONS]",
    .summary = "sample the clock drift between hosts, under mpirun",
    .description =
        "Compares the clocks of the hosts that it is started on. Run it before and after "
        "a program, and give the file to 'report' or 'export' with --clock-file. "
        "'record --sync-clocks' does the same inside the run.",
    .options = options,
    .examples =
        (const struct example[]){
            {"mpirun -np 4 sonde clock -o before.txt", "Before the program."},
            {"mpirun -np 4 sonde clock --input before.txt -o both.txt", "After it."},
            {0}},
    .run = run,
};
