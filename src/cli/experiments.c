#include "cli/experiments.h"

#include <inttypes.h>
#include <signal.h>

#include "base/sys.h"
#include "cli/cache_choice.h"
#include "cli/console.h"
#include "format/experiment.h"
#include "output/escape.h"
#include "profile/ranks.h"
#include "profile/runs.h"
#include "profile/selection.h"
#include "profile/utilisation.h"
#include "profile/waits.h"
#include "views/view.h"

static void tell_of_rival(void)
{
    console_say("waiting for another analysis of this experiment");
}

const struct summary_hooks experiments_hooks = {console_progress, tell_of_rival};

void experiments_survive_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

struct error *experiments_find_newest(char **newest)
{
    if (!(*newest = experiment_find_newest()))
        return error_failure("there is no experiment in this directory; name one, or make one with "
                             "'sonde record PROGRAM'");
    console_say("reading %s, the newest experiment here", *newest);
    return NULL;
}

struct error *experiments_load(struct profile *profile, char *const *names, size_t count,
                               unsigned naming)
{
    SCOPED_FREE char *newest = NULL;
    if (!count)
        TRY(experiments_find_newest(&newest));
    TRY(cache_choose(profile));
    experiments_survive_size_limit();
    if (naming & NAMING_TAPE && !profile->tape)
        profile->tape = NEW(struct tape);
    profile->sync.keeps_calls = naming & NAMING_CALLS;
    profile->mpi.replays = naming & (NAMING_REPLAY | NAMING_TIMELINE);
    profile->mpi.keeps_instants = naming & (NAMING_INSTANTS | NAMING_TIMELINE);
    profile->mpi.reading = naming & NAMING_TIMELINE ? READING_LISTED_IMAGES : READING_ALL_IMAGES;
    profile->mpi.prefers_summary = naming & NAMING_QUICKLY;
    TRY(summary_load(profile, count ? names : &newest, count ? count : 1, &experiments_hooks));
    if (naming & NAMING_REPLAY && profile->mpi.replays)
        waits_find(profile);
    selection_name_and_apply(profile, naming);
    return summary_check(profile);
}

struct error *experiments_read_sources(const struct invocation *call, size_t map, size_t directory,
                                       struct source_search *sources)
{
    VECTOR_EACH(given, &call->given) {
        if (given->place == map && !strchr(given->value, '='))
            return error_usage("--source-map cannot be '%s'; write OLD=NEW", given->value);
        if (given->place == map)
            *VECTOR_ADD(&sources->maps) = given->value;
        else if (given->place == directory)
            *VECTOR_ADD(&sources->directories) = given->value;
    }
    return NULL;
}

void experiments_add_argument(struct text *command, const char *name)
{
    text_add(command, *name == '-' || view_find(name) ? " ./" : " ");
    text_add_shell_word(command, name);
}

// A file of another tool may lack any of these.
static void describe_import(struct text *out, const struct profile *profile)
{
    uint32_t index = profile_default_metric(profile);
    const struct metric *metric = &profile->metrics.items[index];
    struct value total = view_metric_value(metric, profile_total(profile, index));
    text_add(out, "imported: ");
    escape_printable(out, metric->name);
    text_add_char(out, ' ');
    render_for_people(out, &total);
    if (profile->facts.wall)
        text_format(out, " in %.3f s", (double)profile->facts.wall / NS_PER_SECOND);
    size_t threads = selection_count_threads(profile);
    if (threads > 1)
        text_format(out, ", %zu threads", threads);
    if (!profile->facts.lacks_samples && strcmp(metric->name, METRIC_SAMPLES) != 0)
        text_format(out, ", %" PRIu64 " sample%s", profile->facts.samples,
                    string_plural(profile->facts.samples));
    if (profile->runs.count > 1)
        text_format(out, "; the sum of %zu runs", profile->runs.count);
    SCOPED(text) options = {0};
    filter_describe(&options, &profile->filter);
    text_add(out, options.length ? "; under " : "");
    escape_printable(out, text_string(&options));
}

void experiments_describe(struct text *out, const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    if (facts->imported) {
        describe_import(out, profile);
        return;
    }
    size_t processes = selection_count_processes(profile),
           threads = selection_count_threads(profile);
    text_format(out, "%.3f s of CPU in %.3f s, ",
                (double)profile_total(profile, METRIC_CPU) / NS_PER_SECOND,
                (double)facts->wall / NS_PER_SECOND);
    size_t ranks = ranks_count(profile);
    if (ranks)
        text_format(out, "%zu rank%s, ", ranks, string_plural(ranks));
    text_format(out, "%zu process%s, %zu thread%s, %" PRIu64 " sample%s", processes,
                processes == 1 ? "" : "es", threads, string_plural(threads), facts->samples,
                string_plural(facts->samples));
    if (facts->samplers & 1 << SAMPLER_TIMER) // it is a fallback, and slower
        text_add(out, " by the timer");
    else if (facts->samplers == 1 << SAMPLER_EXTERNAL)
        text_add(out, " by the external sampler");
    if (facts->samples) {
        struct value complete = value_share(facts->complete, facts->samples);
        text_add(out, ", ");
        render_for_people(out, &complete);
        text_add(out, " complete stacks");
    }
    for (uint32_t i = METRIC_KERNEL + 1, shown = 0; i < profile->metrics.count; i++)
        if (profile->metrics.items[i].is_time && profile->metrics.items[i].is_known)
            text_format(out, "%s %.3f s %s", shown++ ? "," : ";",
                        (double)profile_total(profile, i) / NS_PER_SECOND,
                        profile->metrics.items[i].name);
    SCOPED(utilisation) use = utilisation_find(profile);
    if (use.ranks.run > 0 && !profile->filter.kinds)
        text_format(out, "; %.0f%% of the ranks' time lost to MPI",
                    100 * (1 - use.ranks.mean_useful / use.ranks.run));
    if (facts->paused)
        text_format(out, "; %.3f s of CPU left out while paused",
                    (double)facts->paused / NS_PER_SECOND);
    if (profile->runs.count > 1)
        text_format(out, "; the sum of %zu runs", profile->runs.count);
    if (profile->filter.kinds) {
        SCOPED(text) options = {0};
        filter_describe(&options, &profile->filter);
        struct value share = value_share(profile_total(profile, METRIC_CPU), runs_cpu(profile));
        text_add(out, "; ");
        escape_printable(out, options.chars);
        text_add(out, " keeps ");
        render_for_people(out, &share);
        text_add(out, " of the CPU time");
    }
}
