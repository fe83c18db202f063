#include "profile/archive.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"

enum {
    SOURCE_MAP,
    SOURCE_DIR
};

static const struct option options[] = {
    [SOURCE_MAP] = OPTION_SOURCE_MAP,
    [SOURCE_DIR] = OPTION_SOURCE_DIR,
    {0},
};

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    if (call->operand_count > 1)
        return error_usage("archive takes one experiment; run it once for each");
    SCOPED(profile) *profile = profile_create();
    TRY(experiments_read_sources(call, SOURCE_MAP, SOURCE_DIR, &profile->sources));
    TRY(experiments_load(profile, call->operands, call->operand_count,
                         NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_LOOPS));
    struct archive_counts counts = {0};
    TRY(archive_add(profile, &counts));
    console_say("%s holds %zu binar%s, %zu debug file%s and %zu source%s",
                profile->experiments.items[0], counts.binaries, counts.binaries == 1 ? "y" : "ies",
                counts.debug_files, string_plural(counts.debug_files), counts.sources,
                string_plural(counts.sources));
    VECTOR_EACH(warning, &profile->warnings)
        console_warn(*warning);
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
