#include <math.h>
#include <signal.h>

#include "base/choices.h"
#include "base/sys.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "import/folded_reader.h"
#include "import/input.h"
#include "import/pprof_reader.h"
#include "import/store.h"
#include "output/render.h"
#include "record/destination.h"

enum {
    OUTPUT,
    REPLACE,
    FORMAT,
    UNIT,
    RATE,
    METRIC
};

static const char *const units[] = {"ns", "us", "ms", "s", "samples", "count", "bytes"};
static const char *const formats[] = {"folded", "pprof"};

static const struct option options[] = {
    [OUTPUT] = {'o', "--output", "EXPERIMENT",
                "write here; never overwrites. By default FILE.N.sonde"},
    [REPLACE] = {'O', "--replace", "EXPERIMENT", "the same, but replace an earlier experiment"},
    [FORMAT] = {0, "--format", "FORMAT", "folded or pprof; by default the content tells",
                WORDS_OF(formats)},
    [UNIT] = {0, "--unit", "UNIT",
              "of folded weights: ns, us, ms, s, samples, count or bytes. The default is us, which "
              "'sonde export' writes; most other tools write samples",
              WORDS_OF(units)},
    [RATE] = {'F', "--rate", "HZ", "folded weights are samples, taken this often a second"},
    [METRIC] = {0, "--metric", "NAME",
                "what folded weights measure; by default cpu for a time, and else the unit"},
    {0},
};

enum import_format {
    IMPORT_FOLDED,
    IMPORT_PPROF,
    IMPORT_BY_CONTENT
};

static struct error *read_rate(const char *text, double *period)
{
    char *end;
    double rate = strtod(text, &end);
    if (*end || !(rate >= 1e-3 && rate <= NS_PER_SECOND))
        return error_usage("--rate cannot be '%s'; give the samples a second, such as 99", text);
    *period = NS_PER_SECOND / rate;
    return NULL;
}

static struct error *read_unit(const struct invocation *call, struct folded_unit *unit)
{
    const char *rate = call->values[RATE], *metric = call->values[METRIC];
    const char *word = call->values[UNIT] ? call->values[UNIT] : rate ? "samples" : "us";
    uint64_t nanoseconds = imported_time_unit(bytes_of(word));
    if (!nanoseconds)
        TRY(choices_pick(units, COUNT_OF(units), "unit", word, &(size_t){0}));
    if (metric && (!*metric || strchr(metric, ' ')))
        return error_usage("--metric cannot be '%s'; give a name without blanks", metric);
    bool is_time = nanoseconds || rate;
    *unit = (struct folded_unit){{.name = metric    ? metric
                                          : is_time ? "cpu"
                                                    : word,
                                  .unit = strcmp(word, "bytes") == 0 ? word : NULL,
                                  .is_time = is_time,
                                  .has_samples = strcmp(word, "samples") == 0},
                                 nanoseconds ? (double)nanoseconds : 1};
    if (rate && !unit->metric.has_samples)
        return error_usage(
            "--rate turns samples into time, and --unit %s has none; give one of them", word);
    return rate ? read_rate(rate, &unit->worth) : NULL;
}

static struct error *store(const struct imported *profile, const char *name, bool may_replace,
                           char **stored)
{
    SCOPED(destination) destination = {0};
    TRY(destination_create(&destination, name, may_replace,
                           *profile->name == '<' ? "import" : profile->name, NULL));
    int error = imported_store(profile, destination.name);
    if (error) {
        destination_undo(&destination);
        return error_failure(
            "cannot write the experiment %s: %s; make room, or choose another place with -o",
            destination.name, strerror(error));
    }
    destination_keep(&destination);
    *stored = string_copy(destination.name);
    return NULL;
}

// An interrupt takes effect when the experiment is whole, or is gone.
static struct error *store_undisturbed(const struct invocation *call,
                                       const struct imported *profile, char **stored)
{
    sigset_t interrupts, before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    experiments_survive_size_limit();
    sigprocmask(SIG_BLOCK, &interrupts, &before);
    bool may_replace = call->values[REPLACE] != NULL;
    struct error *error =
        store(profile, call->values[may_replace ? REPLACE : OUTPUT], may_replace, stored);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

static void tell_of(const struct imported *profile, const char *experiment)
{
    SCOPED(text) totals = {0};
    VECTOR_EACH(metric, &profile->metrics) {
        if (!metric->is_known)
            continue;
        struct value total =
            value_number(metric->is_time ? VALUE_TIME : VALUE_INTEGER, metric->total);
        text_format(&totals, "%s%s ", totals.length ? ", " : "", metric->name);
        render_for_people(&totals, &total);
    }
    SCOPED(text) argument = {0};
    experiments_add_argument(&argument, experiment);
    console_say("imported %s; next: sonde report%s", text_string(&totals), argument.chars);
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    if (call->operand_count != 1)
        return error_usage("import takes one file, or '-' for standard input; write 'sonde import "
                           "-o EXPERIMENT FILE'");
    if (call->values[OUTPUT] && call->values[REPLACE])
        return error_usage("-o and -O both name the experiment; give one of them");
    size_t format = IMPORT_BY_CONTENT;
    if (call->values[FORMAT])
        TRY(choices_pick(formats, COUNT_OF(formats), "format", call->values[FORMAT], &format));
    struct folded_unit unit = {0};
    TRY(read_unit(call, &unit));

    const char *path = call->operands[0], *name = strcmp(path, "-") == 0 ? "<stdin>" : path;
    SCOPED(input) input = {0};
    TRY(input_read(&input, path, name));
    TRY(input_decode(&input, name));
    bool is_pprof = format == IMPORT_BY_CONTENT ? input_is_binary(&input) : format == IMPORT_PPROF;
    bool has_unit = call->values[UNIT] || call->values[RATE];
    SCOPED(imported) profile = imported_create(name);
    TRY(is_pprof ? pprof_read(&profile, input.bytes) : folded_read(&profile, input.bytes, unit));
    if (is_pprof && (has_unit || call->values[METRIC]))
        return error_usage("%s is a pprof file, which names its own metrics and units; leave out "
                           "--unit, --rate and --metric",
                           name);
    TRY(imported_check(&profile));

    SCOPED_FREE char *stored = NULL;
    TRY(store_undisturbed(call, &profile, &stored));
    if (!is_pprof && !has_unit)
        console_say("the weights are taken as microseconds; if they count samples, give --unit "
                    "samples or --rate HZ");
    tell_of(&profile, stored);
    return NULL;
}

const struct command command_import = {
    .name = "import",
    .operands = "[OPTIONS] FILE",
    .summary = "make an experiment of another tool's profile",
    .description = "Reads folded stacks or a pprof file, with or without gzip, and writes an "
                   "experiment that the other commands take. The FILE '-' is standard input.",
    .options = options,
    .examples =
        (const struct example[]){{"sonde import -o go.sonde cpu.pprof", "A Go program's profile."},
                                 {"sonde import --rate 99 -o perf.sonde perf.folded",
                                  "Samples that perf took 99 times a second."},
                                 {0}},
    .run = run,
};
