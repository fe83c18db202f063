#include "findings/charges.h"

#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/libraries.h"
#include "profile/construct_names.h"

// Names are compared once for each site, since there are many more nodes.
struct role {
    bool is_programs;
    unsigned activities;
};

static struct role role_of(const struct profile *profile, const struct site *site)
{
    if (site->module == NONE || site->module == profile->kernel.module)
        return (struct role){0};
    if (!libraries_is_programs(profile, site))
        return (struct role){false, libraries_activities(profile, site)};
    return (struct role){
        true, strstr(profile->functions.items[site->function].name, BODY_MARK) ? IN_REGION : 0};
}

static struct setting enter(const struct profile *profile, struct setting around, uint32_t index,
                            struct role role)
{
    const struct site *site = &profile->sites.items[index];
    unsigned lasting = around.activities & (IN_REGION | IN_ANY_LOOP);
    if (site->module == NONE || site->module == profile->kernel.module)
        return around;
    if (!role.is_programs) {
        around.entry = around.entry == NONE && site->kind == SITE_CALL ? index : around.entry;
        around.activities |= role.activities;
        return around;
    }
    if (site->kind == SITE_LOOP)
        return (struct setting){index, around.call, index, NONE, lasting | IN_ANY_LOOP};
    lasting |= role.activities;
    return site->kind == SITE_INLINE
               ? (struct setting){index, around.call, around.loop, NONE, lasting}
               : (struct setting){index, index, NONE, NONE, lasting};
}

struct charges charges_prepare(const struct profile *profile)
{
    struct setting *settings = NEW_ARRAY(struct setting, profile->nodes.count + 1);
    SCOPED_FREE struct role *roles = NEW_ARRAY(struct role, profile->sites.count + 1);
    for (size_t i = 0; i < profile->sites.count; i++)
        roles[i] = role_of(profile, &profile->sites.items[i]);
    settings[NODE_ROOT] = (struct setting){NONE, NONE, NONE, NONE};
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        settings[i] = enter(profile, settings[node->parent], node->site, roles[node->site]);
    }
    return (struct charges){profile, settings};
}

void charges_drop(struct charges *charges)
{
    free(charges->settings);
}

static int largest_first(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;
    return a->sum != b->sum ? COMPARE(b->sum, a->sum) : COMPARE(a->key, b->key);
}

struct thread_sums {
    struct map index;
    VECTOR(double) each;
};

static void thread_sums_drop(struct thread_sums *sums)
{
    map_drop(&sums->index);
    VECTOR_FREE(&sums->each);
}

static void add(struct charge *charge, struct thread_sums *sums, uint32_t key,
                const struct cost *cost)
{
    double seconds = (double)cost->weight / NS_PER_SECOND;
    uint32_t place = map_intern(&sums->index, key, cost->thread, (uint32_t)sums->each.count);
    if (place == sums->each.count)
        *VECTOR_ADD(&sums->each) = 0;
    sums->each.items[place] += seconds;
    charge->sum += seconds;
    charge->in_one_thread = MAX(charge->in_one_thread, sums->each.items[place]);
    if (seconds > charge->largest) {
        charge->largest = seconds;
        charge->node = cost->node;
    }
}

struct charge_list charges_sum(const struct charges *charges, uint32_t metric,
                               charge_chooser *choose, const void *context)
{
    struct charge_list list = {.all.key = NONE};
    SCOPED(map) places = {0};
    SCOPED(thread_sums) sums = {0};
    VECTOR_EACH(cost, &charges->profile->costs) {
        uint32_t key = cost->metric == metric ? choose(charges, cost->node, context) : NONE;
        if (key == NONE)
            continue;
        uint32_t place = map_intern(&places, key, 0, (uint32_t)list.each.count);
        struct charge *charge =
            place < list.each.count ? &list.each.items[place] : VECTOR_ADD(&list.each);
        charge->key = key;
        add(charge, &sums, key, cost);
        add(&list.all, &sums, NONE, cost);
    }
    VECTOR_SORT(&list.each, largest_first);
    if (list.each.count) {
        list.all.key = list.each.items[0].key;
        list.all.node = list.each.items[0].node;
    }
    if (charges->profile->details) { // a summary's costs are sums over all threads
        VECTOR_EACH(charge, &list.each)
            charge->in_one_thread = 0;
        list.all.in_one_thread = 0;
    }
    return list;
}

uint32_t charges_caller(const struct charges *charges, uint32_t node)
{
    uint32_t site = charges->settings[node].call;
    return site == NONE ? NONE : charges->profile->sites.items[site].function;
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

uint32_t charges_metric(const struct charges *charges, const char *name)
{
    for (uint32_t i = 0; i < charges->profile->metrics.count; i++)
        if (strcmp(charges->profile->metrics.items[i].name, name) == 0)
            return i;
    return NONE;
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
