#include "profile/spread.h"

#include <sys/param.h>

#include "base/codec.h"
#include "base/parallel.h"
#include "profile/thread_costs.h"

enum {
    THREADS_FOR_A_SHARE = 256
};

// All that the result depends on, besides the threads' own values.
struct step {
    uint32_t parent, group;
    uint32_t is_outermost; // of its group, on its path
};

struct spreading {
    const struct profile *profile;
    struct thread_costs costs;
    struct grouping threads; // by member
    size_t member_count, call_count, group_count, shares;
    struct step *steps;
    struct target {
        uint32_t call, metric;
    } * targets;             // by cost
    struct spread **results; // by share
};

// One member's weights. Between members all are 0.
struct scratch {
    uint64_t *in_calls, *in_groups; // by `spread_index`
    bool *has_call, *has_group;
    uint32_t *calls, *groups; // those that have any; parents come first
    size_t call_count, group_count;
};

struct members members_find(const struct profile *profile, bool are_ranks)
{
    struct members members = {0, NEW_ARRAY(uint32_t, profile->threads.count)};
    SCOPED(map) numbers = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        uint32_t key = are_ranks ? thread->rank : i;
        members.of_thread[i] = thread->is_left_out || key == NONE
                                   ? NONE
                                   : map_intern(&numbers, 0, key, (uint32_t)numbers.count);
    }
    members.count = numbers.count;
    return members;
}

void members_drop(struct members *members)
{
    free(members->of_thread);
}

static void add_path(const struct spreading *spreading, struct scratch *own, uint32_t leaf)
{
    size_t length = 0;
    for (uint32_t call = leaf; call && !own->has_call[call]; call = spreading->steps[call].parent)
        length++;
    own->call_count += length;
    uint32_t *place = own->calls + own->call_count;
    for (uint32_t call = leaf; length--; call = spreading->steps[call].parent) {
        *--place = call;
        own->has_call[call] = true;
    }
}

static void sum_groups(const struct spreading *spreading, struct scratch *own)
{
    size_t width = 2 * spreading->profile->metrics.count;
    while (own->call_count) {
        uint32_t call = own->calls[--own->call_count];
        struct step step = spreading->steps[call];
        uint64_t *weights = own->in_calls + call * width,
                 *above = own->in_calls + step.parent * width;
        own->has_call[call] = false;
        if (step.group != NONE && !own->has_group[step.group]) {
            own->has_group[step.group] = true;
            own->groups[own->group_count++] = step.group;
        }
        for (size_t i = 0; i < width; i += 2) {
            uint64_t self = weights[i], total = self + weights[i + 1];
            weights[i] = weights[i + 1] = 0;
            above[i + 1] += total;
            if (step.group == NONE)
                continue;
            own->in_groups[step.group * width + i] += self;
            own->in_groups[step.group * width + i + 1] += step.is_outermost ? total : 0;
        }
    }
}

static void join(struct spread *spread, struct spread other)
{
    spread->least = !spread->count || other.least < spread->least ? other.least : spread->least;
    spread->most = MAX(spread->most, other.most);
    spread->count += other.count;
    spread->sum += other.sum;
    spread->squares = wide_sum(spread->squares, other.squares);
}

static void count_member(const struct spreading *spreading, struct scratch *own,
                         struct spread *spreads)
{
    size_t width = 2 * spreading->profile->metrics.count;
    while (own->group_count) {
        uint32_t group = own->groups[--own->group_count];
        own->has_group[group] = false;
        for (size_t i = group * width; i < (group + 1) * width; i++) {
            uint64_t value = own->in_groups[i];
            if (value)
                join(&spreads[i],
                     (struct spread){1, value, value, value, wide_product(value, value)});
            own->in_groups[i] = 0;
        }
    }
}

static void spread_share(void *context, size_t share)
{
    const struct spreading *spreading = context;
    size_t metrics = spreading->profile->metrics.count, calls = spreading->call_count,
           groups = spreading->group_count;
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, 2 * metrics * (calls + groups));
    SCOPED_FREE bool *marks = NEW_ARRAY(bool, calls + groups);
    SCOPED_FREE uint32_t *lists = NEW_ARRAY(uint32_t, calls + groups);
    struct scratch own = {weights,      weights + 2 * metrics * calls, marks, marks + calls, lists,
                          lists + calls};
    struct spread *spreads = spreading->results[share] =
        NEW_ARRAY(struct spread, 2 * metrics * groups);
    SCOPED(detail_list) list = {0};
    const size_t *starts = spreading->threads.starts;
    size_t end = spreading->member_count * (share + 1) / spreading->shares;
    for (size_t member = spreading->member_count * share / spreading->shares; member < end;
         member++) {
        for (size_t at = starts[member]; at < starts[member + 1]; at++) {
            thread_costs_read(&spreading->costs, (uint32_t)spreading->threads.order[at], &list);
            VECTOR_EACH(each, &list.each) {
                struct target target = spreading->targets[each->column];
                own.in_calls[spread_index(metrics, target.call, target.metric, false)] +=
                    each->value;
                if (!own.has_call[target.call])
                    add_path(spreading, &own, target.call);
            }
        }
        sum_groups(spreading, &own);
        count_member(spreading, &own, spreads);
    }
}

static struct step *find_steps(const struct calltree *tree, const uint32_t *groups,
                               size_t group_count)
{
    struct step *steps = NEW_ARRAY(struct step, tree->calls.count);
    SCOPED_FREE bool *is_outermost = calltree_find_outermost(tree, groups, group_count);
    for (uint32_t i = 1; i < tree->calls.count; i++) {
        const struct call *call = &tree->calls.items[i];
        steps[i] = (struct step){call->parent, groups ? groups[i] : call->key, is_outermost[i]};
    }
    return steps;
}

static struct spread *compute(struct spreading *spreading, const struct members *members)
{
    const struct profile *profile = spreading->profile;
    spreading->costs = thread_costs_open(profile);
    spreading->threads =
        grouping_of_threads(profile->threads.count, members->of_thread, members->count);
    spreading->shares = MIN(parallel_width(), profile->threads.count / THREADS_FOR_A_SHARE + 1);
    SCOPED_FREE struct spread **results = NEW_ARRAY(struct spread *, spreading->shares);
    spreading->results = results;
    parallel_for(spreading->shares, spread_share, spreading);
    for (size_t share = 1; share < spreading->shares; share++) {
        for (size_t i = 0; i < 2 * profile->metrics.count * spreading->group_count; i++)
            if (results[share][i].count)
                join(&results[0][i], results[share][i]);
        free(results[share]);
    }
    grouping_drop(&spreading->threads);
    thread_costs_drop(&spreading->costs);
    return results[0];
}

static uint64_t hash_question(const struct spreading *spreading, const struct members *members)
{
    const struct profile *profile = spreading->profile;
    uint64_t hash = hash_pair(profile->metrics.count, spreading->group_count);
    hash =
        XXH3_64bits_withSeed(spreading->steps, spreading->call_count * sizeof(struct step), hash);
    hash = XXH3_64bits_withSeed(spreading->targets, profile->costs.count * sizeof(struct target),
                                hash);
    VECTOR_EACH(cost, &profile->costs)
        hash = hash_pair(hash, cost->thread);
    return XXH3_64bits_withSeed(members->of_thread, profile->threads.count * sizeof(uint32_t),
                                hash);
}

static void code_spreads(struct codec *codec, struct spread *spreads, size_t count)
{
    for (struct spread *spread = spreads; spread < spreads + count; spread++) {
        if (!CODE(codec, spread->count))
            continue;
        CODE(codec, spread->least);
        CODE(codec, spread->most);
        CODE(codec, spread->sum);
        codec_bytes(codec, &spread->squares, sizeof spread->squares);
    }
}

struct spread *spread_over(const struct profile *profile, const struct members *members,
                           const struct calltree *tree, const uint32_t *groups, size_t group_count)
{
    SCOPED_FREE struct step *steps = find_steps(tree, groups, group_count);
    SCOPED_FREE struct target *targets = NEW_ARRAY(struct target, profile->costs.count);
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost *cost = &profile->costs.items[i];
        targets[i] = (struct target){tree->call_of[cost->node], cost->metric};
    }
    struct spreading spreading = {profile,
                                  .member_count = members->count,
                                  .call_count = tree->calls.count,
                                  .group_count = group_count,
                                  .steps = steps,
                                  .targets = targets};
    const struct details *details = profile->details;
    if (!details || profile->filter.kinds)
        return compute(&spreading, members);
    struct cache_key key = {cursor_over(&details->identity, sizeof details->identity),
                            hash_question(&spreading, members)};
    size_t count = 2 * profile->metrics.count * group_count;
    struct arena arena = {0};
    SCOPED(codec) codec = {0};
    codec.arena = cache_load(&details->cache, key, &arena, &codec.in) ? &arena : NULL;
    struct spread *spreads =
        codec.arena ? NEW_ARRAY(struct spread, count) : compute(&spreading, members);
    code_spreads(&codec, spreads, count);
    if (!codec.arena && !details->is_damaged)
        cache_store(&details->cache, key, codec.out.chars, codec.out.length);
    arena_deinit(&arena);
    return spreads;
}

// With the mean's whole part taken out exactly, or small differences between large values are lost.
double spread_scatter(const struct spread *spread)
{
    if (!spread->count)
        return 0;
    uint64_t whole = spread->sum / spread->count;
    uint64_t rest = spread->sum % spread->count;
    double scatter = wide_distance(spread->squares, wide_product(whole, spread->sum + rest));
    return MAX(scatter - (double)rest * (double)rest / (double)spread->count, 0);
}
