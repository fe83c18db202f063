#include "profile/archive.h"

#include <errno.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "compat/gprofng/collect.h"

enum {
    SOURCE_MAP,
    SOURCE_DIR,
    WHAT,
    MATCH,
    NO_DESCENDANTS,
    COMMON,
    FORCE,
    QUIET,
    VERBOSE,
    VERSION
};

// The letters are gprofng's.
static const struct option options[] = {
    [SOURCE_MAP] = OPTION_SOURCE_MAP,
    [SOURCE_DIR] = OPTION_SOURCE_DIR,
    [WHAT] = {'a', "--what", "WHAT",
              "only the binaries (ldobjects, usedldobjects) or the sources (src, usedsrc); both "
              "(on, the default), or nothing (off)",
              WORDS_OF(collect_archivings)},
    [MATCH] = {'m', "--match", "REGEX", "only the files whose full path matches"},
    [NO_DESCENDANTS] = {'n', "--no-descendants", NULL, "only what the first process needs"},
    [COMMON] = {'d', "--common", "DIR",
                "keep the copies there, for several experiments, and link to them"},
    [FORCE] = {'F', "--force", NULL, "replace the copies that are there already"},
    [QUIET] = {'q', "--quiet", NULL, "print only errors"},
    [VERBOSE] = {0, "--verbose", "on|off", "accepted; there is no more to tell"},
    [VERSION] = {0, "--version", NULL, "print the version"},
    {0},
};

static struct error *make_common(const char *name, char **path)
{
    mkdir(name, 0777);
    return (*path = realpath(name, NULL))
               ? NULL
               : error_failure("cannot make %s: %s; choose another place", name, strerror(errno));
}

static struct error *read_choice(const struct invocation *call, struct filter *patterns,
                                 struct archive_choice *choice)
{
    bool binaries = true, sources = true, is_verbose;
    if (call->values[VERBOSE])
        TRY(collect_read_switch("--verbose", call->values[VERBOSE], &is_verbose));
    if (call->values[WHAT])
        TRY(collect_read_archiving(call->values[WHAT], &binaries, &sources));
    *choice = (struct archive_choice){!binaries, !sources, call->values[FORCE] != NULL};
    if (!call->values[MATCH])
        return NULL;
    struct condition *condition = VECTOR_ADD(&patterns->conditions);
    TRY(filters_read_pattern("-m", call->values[MATCH], &condition->pattern));
    choice->pattern = condition->pattern;
    return NULL;
}

static void describe(const struct profile *profile, const struct archive_choice *choice,
                     const struct archive_counts *counts)
{
    SCOPED(text) held = {0};
    if (!choice->without_binaries)
        text_format(&held, "%zu binar%s%s %zu debug file%s", counts->binaries,
                    counts->binaries == 1 ? "y" : "ies", choice->without_sources ? " and" : ",",
                    counts->debug_files, string_plural(counts->debug_files));
    if (!choice->without_sources)
        text_format(&held, "%s%zu source%s", held.length ? " and " : "", counts->sources,
                    string_plural(counts->sources));
    console_say("%s holds %s", profile->experiments.items[0],
                held.length ? held.chars : "what it did");
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    if (call->values[VERSION]) {
        help_print_version();
        return NULL;
    }
    if (call->operand_count > 1)
        return error_usage("archive takes one experiment; run it once for each");
    SCOPED(filter) patterns = {0};
    struct archive_choice choice;
    TRY(read_choice(call, &patterns, &choice));
    SCOPED(profile) *profile = profile_create();
    profile->sources.prefers_originals = choice.replaces;
    TRY(experiments_read_sources(call, SOURCE_MAP, SOURCE_DIR, &profile->sources));
    if (call->values[NO_DESCENDANTS])
        TRY(filters_add(&profile->filter, FILTER_PROCESS, "0"));
    TRY(experiments_load(profile, call->operands, call->operand_count,
                         NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_LOOPS));
    SCOPED_FREE char *common = NULL;
    if (call->values[COMMON])
        TRY(make_common(call->values[COMMON], &common));
    choice.common = common;
    struct archive_counts counts = {0};
    TRY(archive_add(profile, &choice, &counts));
    if (!call->values[QUIET])
        describe(profile, &choice, &counts);
    return NULL;
}

const struct command command_archive = {
    .name = "archive",
    .operands = "[OPTIONS] [EXPERIMENT]",
    .summary = "make an experiment open on another machine",
    .description = "Copies into the experiment, or the newest in this directory, the binaries, "
                   "debug files and sources of the code that has samples. Whoever gets the "
                   "experiment can then read those sources.",
    .options = options,
    .examples = (const struct example[]){{"sonde archive app.1.sonde && scp -r app.1.sonde laptop:",
                                          "Take a profile home."},
                                         {0}},
    .run = run,
};
