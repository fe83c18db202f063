#include "profile/catalogue.h"

#include "base/hash.h"

struct candidate {
    struct likeness likeness;
    struct member member;
    uint32_t entry; // NONE for an item of the joining run
};

struct joining {
    const struct matcher *matcher;
    uint32_t *numbers;
    bool *is_taken; // by entry
};

// In each group the entries come first.
static int by_group(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = COMPARE(a->likeness.key, b->likeness.key);
    order = order ? order : COMPARE(a->entry == NONE, b->entry == NONE);
    order = order ? order : COMPARE(a->likeness.order, b->likeness.order);
    order = order ? order : COMPARE(a->entry, b->entry);
    return order ? order : COMPARE(a->member.index, b->member.index);
}

static int by_weight(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = COMPARE(b->likeness.weight, a->likeness.weight);
    return order ? order : by_group(a, b);
}

static double distance(const struct joining *joining, const struct candidate *known,
                       const struct candidate *item)
{
    return joining->matcher->distance(joining->matcher->context, known->member, item->member);
}

static void pair(const struct joining *joining, const struct candidate *known,
                 const struct candidate *item)
{
    joining->numbers[item->member.index] = known->entry;
    joining->is_taken[known->entry] = true;
}

// Each of the smaller side takes the nearest that is left of the other.
static void pair_nearest(const struct joining *joining, struct candidate *known, size_t known_count,
                         struct candidate *items, size_t item_count)
{
    vector_sort(known, known_count, sizeof *known, by_weight);
    vector_sort(items, item_count, sizeof *items, by_weight);
    bool items_choose = item_count <= known_count;
    for (size_t i = 0; i < (items_choose ? item_count : known_count); i++) {
        const struct candidate *best[2] = {0};
        double least = 0;
        for (size_t j = 0; j < (items_choose ? known_count : item_count); j++) {
            const struct candidate *a = &known[items_choose ? j : i],
                                   *b = &items[items_choose ? i : j];
            if (joining->is_taken[a->entry] || joining->numbers[b->member.index] != NONE)
                continue;
            double far = distance(joining, a, b);
            if (far >= 0 && (!best[0] || far < least)) {
                least = far;
                best[0] = a;
                best[1] = b;
            }
        }
        if (best[0])
            pair(joining, best[0], best[1]);
    }
}

static void pair_group(const struct joining *joining, struct candidate *group, size_t count)
{
    size_t known = 0;
    while (known < count && group[known].entry != NONE)
        known++;
    bool in_order = 2 * known == count;
    for (size_t i = 0; in_order && i < known; i++)
        in_order = distance(joining, &group[i], &group[known + i]) >= 0;
    for (size_t i = 0; in_order && i < known; i++)
        pair(joining, &group[i], &group[known + i]);
    if (!in_order)
        pair_nearest(joining, group, known, group + known, count - known);
}

static void run_pass(const struct catalogue *catalogue, const struct joining *joining, uint32_t run,
                     size_t count, unsigned pass)
{
    const struct matcher *matcher = joining->matcher;
    size_t known = catalogue->entries.count, used = 0;
    SCOPED_FREE struct candidate *all = NEW_ARRAY(struct candidate, known + count);
    for (uint32_t i = 0; i < known + count; i++) {
        if (i == known && !used) // describing can be costly
            return;
        if (i < known ? joining->is_taken[i] : joining->numbers[i - known] != NONE)
            continue;
        struct member member =
            i < known ? catalogue->entries.items[i] : (struct member){run, i - (uint32_t)known};
        all[used] = (struct candidate){matcher->describe(matcher->context, member, pass), member,
                                       i < known ? i : NONE};
        used += all[used].likeness.key != 0;
    }
    vector_sort(all, used, sizeof *all, by_group);
    for (size_t first = 0, end = 0; first < used; first = end) {
        while (end < used && all[end].likeness.key == all[first].likeness.key)
            end++;
        pair_group(joining, &all[first], end - first);
    }
}

void catalogue_join(struct catalogue *catalogue, const struct matcher *matcher, uint32_t run,
                    uint32_t *numbers, size_t count)
{
    SCOPED_FREE bool *is_taken = NEW_ARRAY(bool, catalogue->entries.count);
    SCOPED_FREE uint64_t *keys = NEW_ARRAY(uint64_t, count);
    SCOPED(map) twins = {0};
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = matcher->exact(matcher->context, (struct member){run, i});
        while (map_intern(&twins, 0, keys[i], i) != i) // two items never share an entry
            keys[i] = hash_pair(1, keys[i]);
        numbers[i] = map_find(&catalogue->exact, 0, keys[i]);
        if (numbers[i] != NONE && is_taken[numbers[i]])
            numbers[i] = NONE;
        else if (numbers[i] != NONE)
            is_taken[numbers[i]] = true;
    }
    struct joining joining = {matcher, numbers, is_taken};
    for (unsigned pass = 0; pass < matcher->passes; pass++)
        run_pass(catalogue, &joining, run, count, pass);
    for (uint32_t i = 0; i < count; i++) {
        struct member item = {run, i};
        if (numbers[i] == NONE) {
            numbers[i] = (uint32_t)catalogue->entries.count;
            *VECTOR_ADD(&catalogue->entries) = item;
        }
        map_intern(&catalogue->exact, 0, keys[i], numbers[i]);
    }
}

void catalogue_drop(struct catalogue *catalogue)
{
    VECTOR_FREE(&catalogue->entries);
    map_drop(&catalogue->exact);
}
