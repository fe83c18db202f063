#include "profile/like_runs.h"

#include "profile/kernel.h"
#include "profile/quality.h"

// Puts its metrics in the order of the model's, which has them all.
static void follow(struct profile *profile, const struct profile *model)
{
    size_t count = model->metrics.count;
    SCOPED_FREE struct metric *old = profile->metrics.items;
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, count);
    size_t old_count = profile->metrics.count;
    memset(&profile->metrics, 0, sizeof profile->metrics);
    for (uint32_t i = 0; i < count; i++) {
        const struct metric *wanted = &model->metrics.items[i];
        struct metric *metric = VECTOR_ADD(&profile->metrics);
        *metric = (struct metric){wanted->name, wanted->meaning, wanted->is_time};
        for (size_t j = 0; j < old_count; j++) {
            if (strcmp(old[j].name, wanted->name) == 0) {
                *metric = old[j];
                metric->meaning = wanted->meaning; // so that all derive the same
                places[j] = i;
            }
        }
    }
    VECTOR_EACH(cost, &profile->costs)
        cost->metric = places[cost->metric];
    VECTOR_EACH(run, &profile->runs) {
        run->measured.count = 0;
        VECTOR_EACH(metric, &profile->metrics)
            *VECTOR_ADD(&run->measured) = metric->is_known;
    }
}

void like_runs_share_metrics(struct profile *const *profiles, size_t count)
{
    struct profile *first = profiles[0];
    for (size_t run = 1; run < count; run++) {
        VECTOR_EACH(metric, &profiles[run]->metrics) {
            size_t known = first->metrics.count;
            if (profile_metric(first, metric->name, metric->is_time) < known)
                continue;
            first->metrics.items[known].is_known = false;
            first->metrics.items[known].meaning = metric->meaning;
        }
    }
    for (size_t run = 1; run < count; run++)
        follow(profiles[run], first);
}

bool like_runs_agree_on_kernel(struct profile *const *profiles, size_t count)
{
    bool is_seen[2] = {0};
    for (size_t run = 0; run < count; run++) {
        const struct profile *profile = profiles[run];
        uint64_t times[2] = {0}; // without frames, and with
        VECTOR_EACH(cost, &profile->costs) {
            uint32_t site = profile->nodes.items[cost->node].site;
            if (cost->metric == METRIC_KERNEL && site != NONE && site >= SPECIAL_SITES)
                times[kernel_has_site(profile, &profile->sites.items[site])] += cost->weight;
        }
        is_seen[times[1] > times[0]] |= times[0] + times[1] > NOTABLE_CPU;
    }
    return !is_seen[0] || !is_seen[1];
}

static uint64_t name_key(const struct counterparts *all, struct member item)
{
    const struct function *function = counterparts_function(all, item);
    return function_key(function->name, function->module == NONE
                                            ? NONE
                                            : all->runs[item.run].modules[function->module]);
}

void like_runs_warn_of_kernel(struct profile *first)
{
    profile_warn(first,
                 "only some of the runs have the kernel's own frames, so its time is charged to "
                 "the code that entered it; record all as root to compare those");
}

void like_runs_qualify(struct profile *const *profiles, const struct counterparts *all)
{
    SCOPED(map) firsts = {0};
    const struct member *entries = all->functions.entries.items;
    for (uint32_t i = 0; i < all->functions.entries.count; i++) {
        uint32_t pair[] = {i, map_intern(&firsts, 0, name_key(all, entries[i]), i)};
        for (size_t j = 0; pair[0] != pair[1] && j < COUNT_OF(pair); j++) {
            struct member item = entries[pair[j]];
            struct function *function = &profiles[item.run]->functions.items[item.index];
            function->qualifier = function->qualifier ? function->qualifier : function->unit;
        }
    }
}

static void warn_of_metrics(struct profile *const *profiles, size_t current, size_t count)
{
    for (size_t i = 0; i < profiles[0]->metrics.count; i++) {
        bool is_known[2] = {0};
        unsigned modes = 0;
        for (size_t run = 0; run < count; run++) {
            const struct metric *metric = &profiles[run]->metrics.items[i];
            is_known[run >= current] |= metric->is_known;
            modes |= metric->is_known ? 1U << metric->is_user_only : 0;
        }
        const char *name = profiles[0]->metrics.items[i].name;
        if (current < count && is_known[0] != is_known[1])
            profile_warn(profiles[0], "%s was %s the baseline, so its change is not known", name,
                         is_known[0] ? "not measured in" : "measured only in");
        else if (modes == 3)
            profile_warn(profiles[0],
                         "%s was counted in the kernel in only some of the runs; record all as "
                         "one user",
                         name);
    }
}

static void warn_of_nameless_code(struct profile *profile, const struct counterparts *all)
{
    uint64_t nameless = 0;
    const char *module = NULL;
    VECTOR_EACH(cost, &profile->costs) {
        uint32_t site = profile->nodes.items[cost->node].site;
        uint32_t index = site == NONE ? NONE : profile->sites.items[site].function;
        if (cost->metric != METRIC_CPU || index == NONE ||
            !counterparts_is_rebuilt(all, (struct member){0, index}) ||
            !counterparts_offset(profile, &profile->functions.items[index]))
            continue;
        nameless += cost->weight;
        module = profile_module_name(profile, profile->functions.items[index].module);
    }
    if (nameless > profile_total(profile, METRIC_CPU) / 20)
        profile_warn(profile,
                     "%s was rebuilt and lacks symbols, so its functions are matched by their "
                     "addresses, which may have changed; do not strip it, or compare 'modules'",
                     module);
}

void like_runs_warn(struct profile *const *profiles, size_t current, const struct counterparts *all)
{
    warn_of_metrics(profiles, current, all->count);
    warn_of_nameless_code(profiles[0], all);
    SCOPED(map) seen = {0};
    for (uint32_t run = 0; run < all->count; run++) {
        uint64_t identity = profiles[run]->runs.items[0].identity;
        if (identity && map_intern(&seen, 0, identity, run) != run)
            profile_warn(profiles[0], "%s is named more than once, and counts each time",
                         profiles[run]->experiments.items[0]);
    }
}
