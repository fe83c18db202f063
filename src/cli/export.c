#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/choices.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "output/folded.h"
#include "output/pgomp.h"
#include "views/derived.h"

enum export_format {
    EXPORT_FOLDED,
    EXPORT_PGOMP_TRACE,
    EXPORT_PGOMP_AGGREGATE
};

static const char *const formats[] = {"folded", "pgomp-trace", "pgomp-aggregate"};

enum {
    FORMAT,
    OUTPUT,
    REPLACE,
    METRIC,
    NO_INLINE,
    NO_KERNEL,
    FILTERS
};

static const struct option options[] = {
    [FORMAT] = {0, "--format", "FORMAT",
                "folded: a line 'root;...;leaf MICROSECONDS' for each stack. "
                "pgomp-trace and pgomp-aggregate: OpenMP's events and totals, as PGOMP wrote them"},
    [OUTPUT] = {'o', "--output", "FILE",
                "write here; never overwrites. '-', the default, is standard output"},
    [REPLACE] = {'O', "--replace", "FILE", "the same, but replace an earlier file"},
    [METRIC] = {0, "--metric", "NAME",
                "the weights: cpu, kernel, blocked, preempted, idle or an event"},
    [NO_INLINE] = {0, "--no-inline", NULL, "charge inlined code to the function that contains it"},
    [NO_KERNEL] = OPTION_NO_KERNEL,
    [FILTERS] = FILTER_OPTIONS,
    {0},
};

static struct error *open_output(const char *path, bool may_replace, FILE **stream)
{
    // An empty file, a pipe or a device holds nothing to lose.
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (may_replace ? O_TRUNC : 0), 0666);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size) {
        close(fd);
        return error_failure("%s exists already; choose another name, or replace it with -O", path);
    }
    *stream = fd < 0 ? NULL : fdopen(fd, "w");
    return *stream
               ? NULL
               : error_failure("cannot write %s: %s; choose another place", path, strerror(errno));
}

static struct error *find_weights(const struct profile *profile, const char *name, uint32_t *metric)
{
    SCOPED(derived) derived = {0};
    TRY(derived_prepare(&derived, profile, name, metric));
    if (derived.chosen)
        return error_usage("%s is a ratio, which does not add up along a stack; export one of its "
                           "inputs, such as %s",
                           name, profile->metrics.items[*metric].name);
    return NULL;
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    size_t format;
    if (!call->values[FORMAT])
        return error_usage("no format to export; write --format folded");
    TRY(choices_pick(formats, COUNT_OF(formats), "format", call->values[FORMAT], &format));
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the output; give one of them");
    const char *path = call->values[call->values[REPLACE] ? REPLACE : OUTPUT];

    SCOPED(profile) *profile = profile_create();
    TRY(filters_read(call, FILTERS, profile));
    TRY(experiments_load(profile, call->operands, call->operand_count,
                         NAMING_FUNCTIONS | (format == EXPORT_PGOMP_TRACE ? NAMING_CALLS : 0) |
                             (call->values[NO_KERNEL] ? 0 : NAMING_KERNEL) |
                             (call->values[NO_INLINE] ? 0 : NAMING_INLINED)));
    uint32_t metric;
    TRY(find_weights(profile, call->values[METRIC], &metric));
    if (format != EXPORT_FOLDED)
        TRY(pgomp_check(profile, format == EXPORT_PGOMP_TRACE));
    FILE *stream = stdout;
    if (path && strcmp(path, "-") != 0)
        TRY(open_output(path, call->values[REPLACE] != NULL, &stream));
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
    if (format == EXPORT_FOLDED && !call->values[METRIC] && !profile->facts.samples &&
        profile->metrics.count > METRIC_KERNEL + 1)
        console_say("there is no sample of CPU time; try --metric %s",
                    profile->metrics.items[METRIC_KERNEL + 1].name);
    if (format == EXPORT_FOLDED)
        folded_write(stream, profile, metric);
    else
        (format == EXPORT_PGOMP_TRACE ? pgomp_write_trace : pgomp_write_aggregate)(stream, profile);
    return stream == stdout ? NULL : console_finish(stream, path);
}

const struct command command_export = {
    .name = "export",
    .operands = "--format FORMAT [OPTIONS] [EXPERIMENT...]",
    .summary = "write a profile for another tool",
    .description = "Writes the experiments, summed, or the newest in this directory, in another "
                   "tool's format.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde export --format folded -o app.folded", "A file that speedscope opens."},
            {"sonde export --format folded -o - app.1.sonde | flamegraph.pl > app.svg",
             "A flame graph."},
            {0}},
    .run = run,
};
