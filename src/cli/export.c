#include <unistd.h>

#include "base/choices.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "cli/output_file.h"
#include "output/callgrind.h"
#include "output/chrome.h"
#include "output/flame.h"
#include "output/folded.h"
#include "output/otf2.h"
#include "output/paje.h"
#include "output/pgomp.h"
#include "output/pprof.h"
#include "output/speedscope.h"
#include "output/sqlite.h"
#include "views/derived.h"

enum export_format {
    EXPORT_FOLDED,
    EXPORT_SVG,
    EXPORT_SPEEDSCOPE, // from here to the database they have lines
    EXPORT_PPROF,
    EXPORT_CALLGRIND,
    EXPORT_SQLITE,
    EXPORT_PGOMP_TRACE,
    EXPORT_PGOMP_AGGREGATE,
    EXPORT_CHROME, // from here on they are timelines
    EXPORT_PAJE,
    EXPORT_OTF2
};

static const char *const formats[] = {"folded",    "svg",    "speedscope",  "pprof",
                                      "callgrind", "sqlite", "pgomp-trace", "pgomp-aggregate",
                                      "chrome",    "paje",   "otf2"};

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
                "svg: a flame graph. "
                "pprof and callgrind (for KCachegrind): all metrics, with lines. "
                "speedscope: the stacks of each thread. "
                "chrome (for Perfetto), paje and otf2: a timeline of sampled stacks and, after "
                "--trace, of MPI calls, messages and OpenMP events. "
                "sqlite: a database of each thread's costs, calls and messages. "
                "pgomp-trace and pgomp-aggregate: OpenMP's events and totals, as PGOMP wrote them",
                WORDS_OF(formats)},
    [OUTPUT] = {'o', "--output", "FILE",
                "write here; never overwrites. '-', the default, is standard output"},
    [REPLACE] = {'O', "--replace", "FILE", "the same, but replace an earlier file"},
    [METRIC] =
        {0, "--metric", "NAME",
         "the weights, or the first of them: cpu, kernel, blocked, preempted, idle or an event"},
    [NO_INLINE] = {0, "--no-inline", NULL, "charge inlined code to the function that contains it"},
    [NO_KERNEL] = OPTION_NO_KERNEL,
    [FILTERS] = FILTER_AND_CLOCK_OPTIONS,
    {0},
};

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

static struct error *check_timeline(const struct invocation *call, size_t format, const char *path)
{
    if (call->operand_count > 1)
        return error_usage("the format %s shows one run in order of time; name one experiment",
                           formats[format]);
    if (call->values[METRIC])
        return error_usage(
            "--metric means nothing in the format %s, which has times and no weights; leave it out",
            formats[format]);
    if (format == EXPORT_OTF2 && strcmp(path, "-") == 0)
        return error_usage("an OTF2 archive is several files; write -o DIR or -o NAME.otf2");
    return format == EXPORT_OTF2 ? otf2_load() : NULL;
}

static void write_stream(FILE *stream, size_t format, struct profile *profile, uint32_t metric)
{
    if (format == EXPORT_FOLDED)
        folded_write(stream, profile, metric);
    else if (format == EXPORT_SVG)
        flame_write(stream, profile, metric);
    else if (format == EXPORT_SPEEDSCOPE)
        speedscope_write(stream, profile, metric);
    else if (format == EXPORT_PPROF)
        pprof_write(stream, profile, metric);
    else if (format == EXPORT_CALLGRIND)
        callgrind_write(stream, profile, metric);
    else if (format >= EXPORT_CHROME)
        (format == EXPORT_CHROME ? chrome_write : paje_write)(stream, profile);
    else
        (format == EXPORT_PGOMP_TRACE ? pgomp_write_trace : pgomp_write_aggregate)(stream, profile);
}

static struct error *check_database(const struct invocation *call, const char *path)
{
    if (call->values[METRIC])
        return error_usage(
            "--metric means nothing in the format sqlite, which has all metrics; leave it out");
    if (strcmp(path, "-") == 0)
        return error_usage("a database cannot go to standard output; write -o FILE");
    return sqlite_load();
}

static struct error *write_database(const char *path, bool may_replace,
                                    const struct profile *profile)
{
    FILE *stream;
    TRY(output_file_open(path, may_replace, &stream));
    TRY(output_file_close(stream, path));
    struct error *error = sqlite_write(path, profile);
    error = error ? error : summary_check(profile);
    if (error && truncate(path, 0)) // half a database would look like a whole one
        console_say("%s is incomplete", path);
    return error;
}

static struct error *write_out(const struct invocation *call, size_t format, const char *path,
                               struct profile *profile)
{
    uint32_t metric;
    TRY(find_weights(profile, call->values[METRIC], &metric));
    if (format >= EXPORT_CHROME && profile->facts.imported)
        return error_failure(
            "an imported profile has no times for the timeline of %s; export speedscope or svg",
            formats[format]);
    if ((format == EXPORT_PPROF || format == EXPORT_CALLGRIND) &&
        !profile->metrics.items[metric].is_known)
        return error_failure("%s was not measured; choose another --metric",
                             profile->metrics.items[metric].name);
    if (format == EXPORT_PGOMP_TRACE || format == EXPORT_PGOMP_AGGREGATE)
        TRY(pgomp_check(profile, format == EXPORT_PGOMP_TRACE));
    if (format == EXPORT_OTF2)
        return otf2_write(path, call->values[REPLACE] != NULL, profile);
    if (format == EXPORT_SQLITE)
        return write_database(path, call->values[REPLACE] != NULL, profile);
    FILE *stream;
    TRY(output_file_open(path, call->values[REPLACE] != NULL, &stream));
    write_stream(stream, format, profile, metric);
    fflush(stream); // warnings come last, where they are seen
    TRY(output_file_close(stream, path));
    return summary_check(profile);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    size_t format;
    if (!call->values[FORMAT])
        return error_usage(
            "no format to export; write --format folded, --format svg for a flame graph, "
            "or another of those that 'sonde help export' lists");
    TRY(choices_pick(formats, COUNT_OF(formats), "format", call->values[FORMAT], &format));
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the output; give one of them");
    const char *path = call->values[call->values[REPLACE] ? REPLACE : OUTPUT];
    path = path ? path : "-";
    if (format >= EXPORT_CHROME)
        TRY(check_timeline(call, format, path));
    if (format == EXPORT_SQLITE)
        TRY(check_database(call, path));
    if (format == EXPORT_PPROF && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return error_usage(
            "the format pprof is not text, and would go to the terminal; write -o FILE");

    SCOPED(profile) *profile = profile_create();
    TRY(filters_read(call, FILTERS, profile));
    TRY(experiments_load(
        profile, call->operands, call->operand_count,
        NAMING_FUNCTIONS | (format == EXPORT_PGOMP_TRACE ? NAMING_CALLS : 0) |
            (format >= EXPORT_CHROME ? NAMING_TIMELINE | NAMING_CALLS | NAMING_LINES : 0) |
            (format >= EXPORT_SPEEDSCOPE && format <= EXPORT_SQLITE ? NAMING_LINES : 0) |
            (call->values[NO_KERNEL] ? 0 : NAMING_KERNEL) |
            (call->values[NO_INLINE] ? 0 : NAMING_INLINED)));
    TRY(write_out(call, format, path, profile));
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
    if (format <= EXPORT_SPEEDSCOPE && !call->values[METRIC] && !profile->facts.samples &&
        !profile->facts.imported && !profile->filter.kinds &&
        profile->metrics.count > METRIC_KERNEL + 1)
        console_say("there is no sample of CPU time; try --metric %s",
                    profile->metrics.items[METRIC_KERNEL + 1].name);
    return NULL;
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
            {"sonde export --format svg -o app.svg app.1.sonde", "A flame graph."},
            {"sonde export --format pprof -o app.pb.gz", "A file for 'go tool pprof'."},
            {"sonde export --format chrome -o app.json", "A timeline that Perfetto opens."},
            {0}},
    .run = run,
};
