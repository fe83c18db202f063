#include "profile/clusters.h"

#include <math.h>
#include <sys/param.h>

#include "base/parallel.h"
#include "profile/causes.h"
#include "profile/thread_costs.h"

enum {
    MAX_FEATURES = 32,
    BINS = 256
};

static const double MACHINE_NOISE = 0.05; // by which equal work differs between processors
static const double LEAST_NOTABLE = 0.03; // of a rank's whole weight

struct features {
    const struct profile *profile;
    const struct members *ranks;
    struct thread_costs costs;
    struct grouping threads;
    uint32_t functions[MAX_FEATURES];
    size_t count, shares;
    uint32_t *of_cost; // or `count` for the rest of the metric, or NONE
    float *values;     // by feature, and then rank
    double sample_weight;
};

static float *column_of(const struct features *features, size_t feature)
{
    return features->values + feature * features->ranks->count;
}

// Those that are largest in any one rank, which may be nothing in the sum of thousands.
static void choose_features(struct features *features, const struct spread *spreads,
                            uint32_t metric)
{
    const struct profile *profile = features->profile;
    SCOPED_FREE uint64_t *most = NEW_ARRAY(uint64_t, profile->functions.count);
    for (uint32_t i = SPECIAL_SITES; i < profile->functions.count; i++)
        most[i] = spreads[spread_index(profile->metrics.count, i, metric, false)].most;
    while (features->count < MAX_FEATURES) {
        uint32_t best = 0;
        for (uint32_t i = 0; i < profile->functions.count; i++)
            best = most[i] > most[best] ? i : best;
        if (!most[best])
            break;
        most[best] = 0;
        features->functions[features->count++] = best;
    }
}

static void measure_share(void *context, size_t share)
{
    const struct features *features = context;
    const size_t *starts = features->threads.starts, count = features->ranks->count;
    SCOPED(detail_list) list = {0};
    for (size_t rank = count * share / features->shares;
         rank < count * (share + 1) / features->shares; rank++) {
        uint64_t sums[MAX_FEATURES + 1] = {0};
        for (size_t at = starts[rank]; at < starts[rank + 1]; at++) {
            thread_costs_read(&features->costs, (uint32_t)features->threads.order[at], &list);
            VECTOR_EACH(each, &list.each)
                if (features->of_cost[each->column] != NONE)
                    sums[features->of_cost[each->column]] += each->value;
        }
        for (size_t i = 0; i < features->count; i++) {
            column_of(features, i)[rank] = (float)sums[i];
            sums[features->count] += sums[i];
        }
        column_of(features, features->count)[rank] = (float)sums[features->count];
    }
}

static void measure(struct features *features, uint32_t metric)
{
    const struct profile *profile = features->profile;
    SCOPED(calltree) tree = calltree_by_function(profile);
    SCOPED_FREE uint32_t *functions = causes_own_functions(profile, &tree);
    SCOPED_FREE struct spread *spreads =
        spread_over(profile, features->ranks, &tree, functions, profile->functions.count);
    choose_features(features, spreads, metric);
    SCOPED_FREE uint32_t *of_cost = NEW_ARRAY(uint32_t, profile->costs.count);
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost *cost = &profile->costs.items[i];
        while (of_cost[i] < features->count &&
               features->functions[of_cost[i]] != functions[tree.call_of[cost->node]])
            of_cost[i]++;
        of_cost[i] = cost->metric == metric ? of_cost[i] : NONE;
    }
    features->of_cost = of_cost;
    features->costs = thread_costs_open(profile);
    features->threads = grouping_of_threads(profile->threads.count, features->ranks->of_thread,
                                            features->ranks->count);
    features->values = NEW_ARRAY(float, (features->count + 1) * features->ranks->count);
    features->shares = parallel_width();
    parallel_for(features->shares, measure_share, features);
    features->sample_weight = (double)profile_total(profile, metric) /
                              fmax((double)profile->metrics.items[metric].samples, 1);
    grouping_drop(&features->threads);
    thread_costs_drop(&features->costs);
}

struct side {
    double count, sum, squares;
    float least, most;
};

static void include(struct side *side, struct side more)
{
    if (!more.count)
        return;
    *side =
        (struct side){side->count + more.count, side->sum + more.sum, side->squares + more.squares,
                      side->count ? MIN(side->least, more.least) : more.least,
                      side->count ? MAX(side->most, more.most) : more.most};
}

static double deviation_of(const struct features *features, struct side side)
{
    double mean = side.sum / side.count;
    double noise =
        (mean + features->sample_weight) * features->sample_weight + pow(MACHINE_NOISE * mean, 2);
    return sqrt(fmax(side.squares / side.count - mean * mean, noise));
}

struct split {
    double distance; // between the two means; 0 for none
    size_t feature;
    float border; // the most on the lower side
};

static struct split split_by(const struct features *features, size_t feature, const uint32_t *ranks,
                             size_t count, double total)
{
    const float *values = column_of(features, feature);
    float least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, values[ranks[i]]);
        most = MAX(most, values[ranks[i]]);
    }
    struct split best = {0, feature};
    if (most - least <= LEAST_NOTABLE * total)
        return best;
    struct side bins[BINS] = {0}, above[BINS + 1] = {0}, low = {0};
    float scale = (BINS - 1) / (most - least);
    for (size_t i = 0; i < count; i++) {
        float value = values[ranks[i]];
        include(&bins[(size_t)((value - least) * scale)],
                (struct side){1, value, (double)value * value, value, value});
    }
    for (size_t i = BINS; i--;) {
        above[i] = above[i + 1];
        include(&above[i], bins[i]);
    }
    // Among more ranks, chance alone takes one further out.
    double deviations = 2.5 + 0.8 * sqrt(2 * log((double)count)), widest = 0;
    for (size_t i = 0; i < BINS && above[i + 1].count; i++) {
        include(&low, bins[i]);
        struct side high = above[i + 1];
        double distance = high.sum / high.count - low.sum / low.count, gap = high.least - low.most;
        double deviation =
            hypot(deviation_of(features, low), deviation_of(features, high)) / M_SQRT2;
        if (distance > deviations * deviation && gap > deviation &&
            distance > LEAST_NOTABLE * total && gap > widest) {
            widest = gap;
            best = (struct split){distance, feature, low.most};
        }
    }
    return best;
}

static struct split find_split(const struct features *features, const struct clusters *clusters,
                               uint32_t cluster)
{
    SCOPED_FREE uint32_t *ranks = NEW_ARRAY(uint32_t, clusters->ranks.count);
    size_t count = 0;
    double total = 0;
    for (uint32_t rank = 0; rank < clusters->ranks.count; rank++) {
        if (clusters->of_rank[rank] != cluster)
            continue;
        ranks[count++] = rank;
        total += column_of(features, features->count)[rank];
    }
    struct split best = {0};
    for (size_t i = 0; count > 1 && i <= features->count; i++) { // the last is the total
        struct split split = split_by(features, i, ranks, count, total / (double)count);
        best = split.distance > best.distance ? split : best;
    }
    return best;
}

static uint32_t divide(const struct features *features, struct clusters *clusters)
{
    struct split splits[CLUSTERS_MAX] = {find_split(features, clusters, 0)};
    uint32_t count = 1;
    for (; count < CLUSTERS_MAX; count++) {
        uint32_t next = 0;
        for (uint32_t i = 0; i < count; i++)
            next = splits[i].distance > splits[next].distance ? i : next;
        if (!splits[next].distance)
            break;
        const float *values = column_of(features, splits[next].feature);
        for (size_t rank = 0; rank < clusters->ranks.count; rank++)
            if (clusters->of_rank[rank] == next && values[rank] > splits[next].border)
                clusters->of_rank[rank] = count;
        splits[next] = find_split(features, clusters, next);
        splits[count] = find_split(features, clusters, count);
    }
    return count;
}

// What it does more of, if that is much of the difference, and else what it does less of.
static void describe(const struct features *features, struct clusters *clusters, uint32_t count)
{
    double sums[MAX_FEATURES + 1][CLUSTERS_MAX + 1] = {0}, sizes[CLUSTERS_MAX] = {0};
    size_t ranks = clusters->ranks.count;
    for (size_t rank = 0; rank < ranks; rank++)
        sizes[clusters->of_rank[rank]]++;
    for (size_t i = 0; i <= features->count; i++) {
        for (size_t rank = 0; rank < ranks; rank++) {
            sums[i][clusters->of_rank[rank]] += column_of(features, i)[rank];
            sums[i][CLUSTERS_MAX] += column_of(features, i)[rank];
        }
    }
    for (uint32_t number = 0; number < count; number++) {
        struct cluster cluster = {(uint32_t)sizes[number], NONE,
                                  .total = sums[features->count][number] / sizes[number]};
        double best = 0;
        for (size_t i = 0; count > 1 && i < features->count; i++) {
            double own = sums[i][number] / sizes[number],
                   others =
                       (sums[i][CLUSTERS_MAX] - sums[i][number]) / ((double)ranks - sizes[number]);
            double score = own > others ? own - others : (others - own) / 4;
            if (score > best)
                cluster = (struct cluster){cluster.count, features->functions[i], own, others,
                                           cluster.total};
            best = fmax(best, score);
        }
        *VECTOR_ADD(&clusters->each) = cluster;
    }
}

struct clusters clusters_find(const struct profile *profile, uint32_t metric)
{
    struct clusters clusters = {members_find(profile, true)};
    if (!clusters.ranks.count)
        return clusters;
    clusters.of_rank = NEW_ARRAY(uint32_t, clusters.ranks.count);
    struct features features = {profile, &clusters.ranks};
    measure(&features, metric);
    describe(&features, &clusters, divide(&features, &clusters));
    free(features.values);
    return clusters;
}

void clusters_drop(struct clusters *clusters)
{
    members_drop(&clusters->ranks);
    free(clusters->of_rank);
    VECTOR_FREE(&clusters->each);
}
