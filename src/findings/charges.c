#include "findings/charges.h"

#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/libraries.h"
#include "profile/thread_costs.h"

static bool is_same_instruction(const struct profile *profile, uint32_t index,
                                const struct site *site)
{
    return index != NONE && profile->sites.items[index].address == site->address &&
           profile->sites.items[index].module == site->module;
}

// Where names are all that is known, the path tells more.
static enum author settle_author(const struct profile *profile, const struct setting *around,
                                 const struct site *site, enum author author)
{
    enum {
        NEVER_CALL_BACK = IN_MATH | IN_ALLOCATOR | IN_RELEASE | IN_TRANSFER | IN_LOCK
    };
    if (author < BY_HEADER || site->source.file)
        return author;
    if (around->activities & NEVER_CALL_BACK) // a library that is linked statically
        return BY_LIBRARY;
    // A std::thread's function may have been inlined into the template that starts it.
    return around->own == NONE && !profile->functions.items[site->function].source.file ? BY_PROGRAM
                                                                                        : author;
}

static struct setting enter(const struct profile *profile, struct setting around, uint32_t index,
                            struct role role)
{
    const struct site *site = &profile->sites.items[index];
    enum author author = settle_author(profile, &around, site, role.author);
    if (author == BY_NOBODY)
        return around;
    if (author == BY_LIBRARY) {
        around.code = NONE;
        around.entry = around.entry == NONE && site->kind == SITE_CALL ? index : around.entry;
        around.activities |= role.activities & ~(unsigned)IN_REGION;
        if (around.activities & IN_BREAK && around.activities & IN_FREE)
            around.activities |= IN_RELEASE;
        return around;
    }
    struct setting inside = around;
    inside.code = site->kind == SITE_CALL ? index : around.code;
    inside.entry = NONE;
    inside.activities = (around.activities & IN_REGION) | role.activities;
    if (author == BY_HEADER)
        return inside;
    inside.own = index;
    if (site->kind == SITE_CALL || !is_same_instruction(profile, around.call, site)) {
        inside.outer = around.call;
        inside.call = index;
    }
    return inside;
}

static struct setting *find_settings(const struct profile *profile)
{
    struct setting *settings = NEW_ARRAY(struct setting, profile->nodes.count + 1);
    // Names are compared once for each site, since there are many more nodes.
    SCOPED_FREE struct role *roles = NEW_ARRAY(struct role, profile->sites.count + 1);
    for (size_t i = 0; i < profile->sites.count; i++)
        roles[i] = libraries_role(profile, &profile->sites.items[i]);
    settings[NODE_ROOT] = (struct setting){NONE, NONE, NONE, NONE, NONE};
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        settings[i] = enter(profile, settings[node->parent], node->site, roles[node->site]);
    }
    return settings;
}

static struct cost_list sum_over_threads(const struct profile *profile)
{
    struct cost_list sums = {0};
    size_t width = profile->metrics.count;
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, profile->nodes.count * width + 1);
    VECTOR_EACH(cost, &profile->costs)
        weights[cost->node * width + cost->metric] += cost->weight;
    for (size_t i = 0; i < profile->nodes.count * width; i++)
        if (weights[i])
            *VECTOR_ADD(&sums.each) =
                (struct cost){NONE, (uint32_t)(i / width), (uint32_t)(i % width), weights[i]};
    return sums;
}

// Reading all threads of a large job would take far longer than opening its summary.
static struct cost_list read_threads(const struct profile *profile)
{
    enum {
        MOST_THREADS = 1024
    };
    struct cost_list costs = {0};
    size_t stride = profile->threads.count / MOST_THREADS + 1;
    SCOPED(thread_costs) source = thread_costs_open(profile);
    SCOPED(detail_list) list = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (profile->threads.items[thread].process % stride)
            continue;
        thread_costs_read(&source, thread, &list);
        VECTOR_EACH(detail, &list.each) {
            const struct cost *like = &profile->costs.items[detail->column];
            *VECTOR_ADD(&costs.each) =
                (struct cost){thread, like->node, like->metric, detail->value};
        }
    }
    return costs;
}

struct charges charges_prepare(const struct profile *profile)
{
    return (struct charges){profile, find_settings(profile), sum_over_threads(profile),
                            read_threads(profile)};
}

void charges_drop(struct charges *charges)
{
    free(charges->settings);
    VECTOR_FREE(&charges->sums.each);
    VECTOR_FREE(&charges->of_threads.each);
}

static int largest_first(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;
    return a->sum != b->sum ? COMPARE(b->sum, a->sum) : COMPARE(a->key, b->key);
}

// What a cost adds to a metric.
static double seconds_of(const struct cost *cost, uint32_t metric)
{
    int sign = metric == CHARGES_USER
                   ? (cost->metric == METRIC_CPU) - (cost->metric == METRIC_KERNEL)
                   : cost->metric == metric;
    return sign * (double)cost->weight / NS_PER_SECOND;
}

// `places` gives each node's charge, or NONE.
static void find_busiest_threads(const struct charges *charges, uint32_t metric,
                                 const uint32_t *places, struct charge_list *list)
{
    SCOPED_FREE double *own = NEW_ARRAY(double, list->each.count + 1);
    const struct cost *costs = charges->of_threads.each.items;
    for (size_t first = 0, end = 0, count = charges->of_threads.each.count; first < count;
         first = end) {
        for (; end < count && costs[end].thread == costs[first].thread; end++)
            if (places[costs[end].node] != NONE)
                own[places[costs[end].node]] += seconds_of(&costs[end], metric);
        double all = 0;
        for (size_t i = first; i < end; i++) {
            uint32_t place = places[costs[i].node];
            if (place == NONE)
                continue;
            struct charge *charge = &list->each.items[place];
            charge->in_one_thread = MAX(charge->in_one_thread, own[place]);
            all += own[place];
            own[place] = 0;
        }
        list->all.in_one_thread = MAX(list->all.in_one_thread, all);
    }
}

struct charge_list charges_sum(const struct charges *charges, uint32_t metric,
                               charge_chooser *choose, const void *context)
{
    struct charge_list list = {.all.key = NONE};
    SCOPED(map) index = {0};
    size_t nodes = charges->profile->nodes.count + 1;
    SCOPED_FREE uint32_t *places = memset(NEW_ARRAY(uint32_t, nodes), 0xff, nodes * sizeof *places);
    VECTOR_EACH(cost, &charges->sums.each) {
        double seconds = seconds_of(cost, metric);
        uint32_t key = seconds != 0 ? choose(charges, cost->node, context) : NONE;
        if (key == NONE)
            continue;
        uint32_t place = places[cost->node] = map_intern(&index, key, 0, (uint32_t)list.each.count);
        if (place >= list.each.count)
            *VECTOR_ADD(&list.each) = (struct charge){key, cost->node};
        struct charge *charge = &list.each.items[place];
        charge->sum += seconds;
        list.all.sum += seconds;
        if (seconds > charge->largest) {
            charge->largest = seconds;
            charge->node = cost->node;
        }
    }
    if (!list.each.count)
        return list;
    find_busiest_threads(charges, metric, places, &list);
    VECTOR_SORT(&list.each, largest_first);
    list.all.key = list.each.items[0].key;
    list.all.node = list.each.items[0].node;
    return list;
}

uint32_t charges_function(const struct charges *charges, uint32_t site)
{
    return site == NONE ? NONE : charges->profile->sites.items[site].function;
}

uint32_t charges_caller(const struct charges *charges, uint32_t node)
{
    return charges_function(charges, charges->settings[node].call);
}

static uint32_t caller_if_active(const struct charges *charges, uint32_t node,
                                 const void *activities)
{
    return charges->settings[node].activities & *(const unsigned *)activities
               ? charges_caller(charges, node)
               : NONE;
}

struct charge_list charges_sum_activity(const struct charges *charges, uint32_t metric,
                                        unsigned activities)
{
    return charges_sum(charges, metric, caller_if_active, &activities);
}

double charge_list_find(const struct charge_list *list, uint32_t key)
{
    VECTOR_EACH(charge, &list->each)
        if (charge->key == key)
            return charge->sum;
    return 0;
}

void charge_list_drop(struct charge_list *list)
{
    VECTOR_FREE(&list->each);
}
