#include "profile/runs.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "profile/quality.h"

// By how much the CPU times of runs may differ before a ratio across them gets a warning.
static const double TOLERANCE = 1.25;

void runs_begin(struct profile *profile, const char *experiment)
{
    struct stat status;
    struct run run = {
        .first_process = profile->processes.count,
        .first_cost = profile->costs.count,
        .wall = profile->facts.wall,
        .identity = stat(experiment, &status) == 0 ? hash_pair(status.st_dev, status.st_ino) : 0};
    VECTOR_EACH(earlier, &profile->runs)
        if (run.identity && earlier->identity == run.identity)
            profile_warn(profile, "%s is named more than once, and counts each time", experiment);
    VECTOR_EACH(metric, &profile->metrics)
        *VECTOR_ADD(&run.before) = *metric;
    *VECTOR_ADD(&profile->runs) = run;
}

void runs_end(struct profile *profile, const char *command)
{
    struct run *run = &profile->runs.items[profile->runs.count - 1];
    run->command = command;
    run->wall = profile->facts.wall - run->wall;
    run->process_end = profile->processes.count;
    for (size_t i = run->first_cost; i < profile->costs.count; i++)
        run->cpu +=
            profile->costs.items[i].metric == METRIC_CPU ? profile->costs.items[i].weight : 0;
    for (size_t i = 0; i < profile->metrics.count; i++) {
        struct metric *metric = &profile->metrics.items[i];
        struct metric before = i < run->before.count ? run->before.items[i] : (struct metric){0};
        bool is_measured =
            metric->runs > before.runs && (metric->is_time || metric->running > before.running ||
                                           metric->samples > before.samples);
        *VECTOR_ADD(&run->measured) = is_measured;
        if (!is_measured) // what never had a counter is left out, and not scaled for
            metric->enabled = before.enabled;
    }
}

uint64_t runs_cpu(const struct profile *profile)
{
    uint64_t cpu = 0;
    VECTOR_EACH(run, &profile->runs)
        cpu += run->cpu;
    return cpu;
}

static bool has_measured(const struct run *run, size_t metric)
{
    return metric < run->measured.count && run->measured.items[metric];
}

bool runs_measured(const struct profile *profile, uint32_t process, uint32_t metric)
{
    size_t rank = VECTOR_RANK(&profile->runs, first_process, process);
    return !rank || has_measured(&profile->runs.items[rank - 1], metric);
}

static bool is_listed(const struct run *run, const struct filter *filter)
{
    uint64_t until = run->process_end;
    return !filter_has(filter, FILTER_PROCESS) ||
           ranges_hold(&filter->ranges[FILTER_PROCESS], run->first_process, &until) ||
           until < run->process_end;
}

static void warn_of_unlike_runs(struct profile *profile)
{
    const char *command = NULL;
    bool are_alike = true;
    uint64_t least = UINT64_MAX, most = 0;
    VECTOR_EACH(run, &profile->runs) {
        if (!is_listed(run, &profile->filter))
            continue;
        command = command ? command : run->command;
        are_alike &= strcmp(command, run->command) == 0;
        least = MIN(least, run->cpu);
        most = MAX(most, run->cpu);
    }
    if (!are_alike)
        profile_warn(profile, "the runs measured different metrics of different commands, so a "
                              "ratio of those may mean nothing; record one command each time");
    else if ((double)most > TOLERANCE * (double)least && most - least > NOTABLE_CPU)
        profile_warn(profile,
                     "the runs measured different metrics and took from %.2f to %.2f s of CPU "
                     "time, so a ratio of those is rough; record the same work each time",
                     (double)least / NS_PER_SECOND, (double)most / NS_PER_SECOND);
}

// The builds have rows of their own, each with only its runs' metrics.
static void warn_of_rebuilds(struct profile *profile)
{
    SCOPED(map) paths = {0};
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        if (profile->modules.items[i].is_named ||
            map_intern_string(&paths, profile->modules.items[i].path, i) == i)
            continue;
        profile_warn(
            profile,
            "the runs have different builds of %s, whose functions keep rows of their own, told "
            "apart by 'qualifier'; to hold one against the other, use --baseline",
            profile->modules.items[i].path);
        return;
    }
}

void runs_join(struct profile *profile)
{
    uint32_t listed = 0;
    VECTOR_EACH(run, &profile->runs)
        listed += is_listed(run, &profile->filter);
    SCOPED(text) partial = {0};
    for (size_t i = 0; listed && i < profile->metrics.count; i++) {
        struct metric *metric = &profile->metrics.items[i];
        metric->runs = 0;
        VECTOR_EACH(run, &profile->runs)
            metric->runs += is_listed(run, &profile->filter) && has_measured(run, i);
        if (metric->is_known && !metric->runs)
            profile_warn(profile, "%s was not measured in the processes that --process keeps",
                         metric->name);
        metric->is_known &= metric->runs != 0;
        if (metric->runs && metric->runs < listed)
            text_format(&partial, "%s%s in %" PRIu32, partial.length ? ", " : "", metric->name,
                        metric->runs);
    }
    if (listed > 1)
        warn_of_rebuilds(profile);
    if (!partial.length)
        return;
    profile_warn(profile,
                 "cpu sums %" PRIu32 " runs, but not all measured the rest (%s); for ratios use "
                 "--derive, which allows for that",
                 listed, partial.chars);
    warn_of_unlike_runs(profile);
}

void runs_add_only(struct profile *profile, const char *experiment)
{
    runs_begin(profile, experiment);
    struct run *run = profile->runs.items;
    run->first_process = run->first_cost = run->wall = run->before.count = 0;
    runs_end(profile, profile->facts.command ? profile->facts.command : "");
}
