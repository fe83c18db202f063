#include "profile/calltree.h"

struct weights weights_create(size_t metric_count, size_t places)
{
    return (struct weights){metric_count, NEW_ARRAY(uint64_t, places * metric_count),
                            NEW_ARRAY(uint64_t, places * metric_count)};
}

bool weights_any(const struct weights *weights, size_t place)
{
    for (size_t metric = 0; metric < weights->metric_count; metric++)
        if (weights->total[place * weights->metric_count + metric])
            return true;
    return false;
}

void weights_drop(struct weights *weights)
{
    free(weights->self);
    free(weights->total);
}

static void add_row(uint64_t *to, size_t to_place, const uint64_t *from, size_t from_place,
                    size_t width)
{
    for (size_t i = 0; i < width; i++)
        to[to_place * width + i] += from[from_place * width + i];
}

struct calltree calltree_create(void)
{
    struct calltree tree = {0};
    *VECTOR_ADD(&tree.calls) = (struct call){.parent = NONE, .key = NONE};
    return tree;
}

uint32_t calltree_child(struct calltree *tree, struct map *index, uint32_t parent, uint32_t key)
{
    uint32_t newest = tree->calls.items[parent].first_child;
    if (newest && tree->calls.items[newest].key == key)
        return newest;
    uint32_t child = map_intern(index, parent, key, (uint32_t)tree->calls.count);
    if (child == tree->calls.count) {
        *VECTOR_ADD(&tree->calls) =
            (struct call){.parent = parent, .key = key, .next_sibling = newest};
        tree->calls.items[parent].first_child = child;
    }
    return child;
}

void calltree_add_up(struct calltree *tree)
{
    struct weights *weights = &tree->weights;
    size_t width = weights->metric_count;
    memcpy(weights->total, weights->self, tree->calls.count * width * sizeof *weights->self);
    for (size_t call = tree->calls.count; --call;)
        if (weights_any(weights, call)) // under a filter most have none
            add_row(weights->total, tree->calls.items[call].parent, weights->total, call, width);
}

enum folding {
    FOLD_NOTHING,
    FOLD_CLONES,
    FOLD_RECURSION
};

// The call that `site` is called from, by way of nothing but loops and inlined calls, if that is of
// the same function; else 0. Keys are sites.
static uint32_t find_repeated(const struct profile *profile, const struct calltree *tree,
                              uint32_t call, const struct site *site)
{
    for (; call; call = tree->calls.items[call].parent) {
        const struct site *outer = &profile->sites.items[tree->calls.items[call].key];
        if (outer->kind == SITE_CALL)
            return outer->function == site->function ? call : 0;
    }
    return 0;
}

// Keys are functions if `keys` is NULL.
static struct calltree build(const struct profile *profile, const uint32_t *keys,
                             enum folding folding)
{
    struct calltree tree = calltree_create();
    SCOPED(map) index = {0};
    uint32_t *call_of = tree.call_of = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const struct site *site = &profile->sites.items[node->site];
        uint32_t parent = call_of[node->parent], key = keys ? keys[node->site] : site->function;
        const struct site *caller =
            node->parent ? &profile->sites.items[profile->nodes.items[node->parent].site] : NULL;
        call_of[i] = parent;
        if (folding != FOLD_NOTHING && caller && site->in_clone && !caller->in_clone &&
            (key == tree.calls.items[parent].key || site->function == caller->function))
            continue;
        uint32_t repeated = folding == FOLD_RECURSION && site->kind == SITE_CALL
                                ? find_repeated(profile, &tree, parent, site)
                                : 0;
        if (repeated) {
            tree.calls.items[repeated].recursive = true;
            call_of[i] = repeated;
            continue;
        }
        call_of[i] = calltree_child(&tree, &index, parent, key);
    }
    size_t width = profile->metrics.count;
    tree.weights = weights_create(width, tree.calls.count);
    VECTOR_EACH(cost, &profile->costs)
        tree.weights.self[call_of[cost->node] * width + cost->metric] += cost->weight;
    calltree_add_up(&tree);
    return tree;
}

struct calltree calltree_by_key(const struct profile *profile, const uint32_t *keys)
{
    return build(profile, keys, FOLD_NOTHING);
}

struct calltree calltree_by_function(const struct profile *profile)
{
    return build(profile, NULL, FOLD_CLONES);
}

struct calltree calltree_by_frame(const struct profile *profile, bool fold_recursion)
{
    SCOPED(map) firsts = {0};
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        keys[i] = map_intern(&firsts, site->kind,
                             site->kind == SITE_LOOP ? site->loop : site->function, i);
    }
    return build(profile, keys, fold_recursion ? FOLD_RECURSION : FOLD_CLONES);
}

uint32_t *calltree_line_keys(const struct profile *profile)
{
    SCOPED(map) files = {0};
    SCOPED(map) lines = {0};
    uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        uint64_t file = map_intern_string(&files, site->source.file ? site->source.file : "", i);
        keys[i] = map_intern(&lines, site->function, file << 32 | site->source.line, i);
    }
    return keys;
}

struct calltree calltree_by_name(const struct profile *profile)
{
    SCOPED(map) names = {0};
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (size_t site = 0; site < profile->sites.count; site++) {
        uint32_t function = profile->sites.items[site].function;
        keys[site] = map_intern_string(&names, profile->functions.items[function].name, function);
    }
    return build(profile, keys, FOLD_CLONES);
}

// The way from one call with self weight up to the root.
struct ascent {
    uint32_t leaf, call;
    uint32_t end; // in the inverted tree
};

// Each leaf has a path of its own, so the inverse of a deep recursion can be its size squared.
static bool is_too_large(const struct calltree *inverted, const struct calltree *tree, size_t depth,
                         uint64_t steps)
{
    enum {
        ALWAYS_WHOLE_DEPTH = 256,
        MAX_MORE_CALLS = 250000,
        MAX_STEPS = 1 << 28
    };
    return depth >= ALWAYS_WHOLE_DEPTH &&
           (inverted->calls.count > tree->calls.count + MAX_MORE_CALLS || steps > MAX_STEPS);
}

struct calltree calltree_invert(const struct calltree *tree, size_t *cut_depth)
{
    struct calltree inverted = calltree_create();
    SCOPED(map) index = {0};
    size_t width = tree->weights.metric_count, rising = 0, depth = 0;
    SCOPED_FREE uint32_t *end_of = NEW_ARRAY(uint32_t, tree->calls.count);
    SCOPED_FREE struct ascent *ascents = NEW_ARRAY(struct ascent, tree->calls.count);
    struct weights own = {width, .total = tree->weights.self};
    for (uint32_t leaf = 1; leaf < tree->calls.count; leaf++)
        if (weights_any(&own, leaf))
            ascents[rising++] = (struct ascent){leaf, leaf, 0};
    // A level at a time, so that every level that is there is whole.
    for (uint64_t steps = 0; rising && !is_too_large(&inverted, tree, depth, steps); depth++) {
        size_t count = rising;
        steps += count;
        rising = 0;
        for (size_t i = 0; i < count; i++) {
            struct ascent ascent = ascents[i];
            const struct call *call = &tree->calls.items[ascent.call];
            uint32_t end = calltree_child(&inverted, &index, ascent.end, call->key);
            inverted.calls.items[end].recursive |= call->recursive;
            if (call->parent)
                ascents[rising++] = (struct ascent){ascent.leaf, call->parent, end};
            else
                end_of[ascent.leaf] = end;
        }
    }
    for (size_t i = 0; i < rising; i++)
        end_of[ascents[i].leaf] = ascents[i].end;
    *cut_depth = rising ? depth : 0;
    inverted.weights = weights_create(width, inverted.calls.count);
    for (uint32_t leaf = 1; leaf < tree->calls.count; leaf++)
        add_row(inverted.weights.self, end_of[leaf], tree->weights.self, leaf, width);
    calltree_add_up(&inverted);
    memset(inverted.weights.self, 0, inverted.calls.count * width * sizeof(uint64_t));
    for (uint32_t top = inverted.calls.items[0].first_child; top;
         top = inverted.calls.items[top].next_sibling)
        add_row(inverted.weights.self, top, inverted.weights.total, top, width);
    return inverted;
}

uint32_t calltree_next(const struct calltree *tree, uint32_t call, size_t *depth)
{
    const struct call *calls = tree->calls.items;
    if (calls[call].first_child) {
        *depth = call ? *depth + 1 : 0;
        return calls[call].first_child;
    }
    for (; call && !calls[call].next_sibling; call = calls[call].parent)
        --*depth;
    return calls[call].next_sibling;
}

bool *calltree_find_outermost(const struct calltree *tree, const uint32_t *groups,
                              size_t group_count)
{
    size_t depth = 0;
    bool *is_outermost = NEW_ARRAY(bool, tree->calls.count);
    SCOPED_FREE uint32_t *open = NEW_ARRAY(uint32_t, group_count); // how often on the stack
    VECTOR(uint32_t) stack = {0};
    for (uint32_t call = 0; (call = calltree_next(tree, call, &depth));) {
        while (stack.count > depth)
            if (stack.items[--stack.count] != NONE)
                open[stack.items[stack.count]]--;
        uint32_t group = groups ? groups[call] : tree->calls.items[call].key;
        *VECTOR_ADD(&stack) = group;
        is_outermost[call] = group != NONE && !open[group]++;
    }
    VECTOR_FREE(&stack);
    return is_outermost;
}

struct weights calltree_sum(const struct calltree *tree, const uint32_t *groups, size_t group_count)
{
    SCOPED_FREE bool *is_outermost = calltree_find_outermost(tree, groups, group_count);
    return calltree_sum_known(tree, groups, group_count, is_outermost);
}

struct weights calltree_sum_known(const struct calltree *tree, const uint32_t *groups,
                                  size_t group_count, const bool *is_outermost)
{
    size_t width = tree->weights.metric_count;
    struct weights sums = weights_create(width, group_count);
    for (uint32_t call = 1; call < tree->calls.count; call++) {
        uint32_t group = groups ? groups[call] : tree->calls.items[call].key;
        if (group != NONE)
            add_row(sums.self, group, tree->weights.self, call, width);
        if (is_outermost[call])
            add_row(sums.total, group, tree->weights.total, call, width);
    }
    return sums;
}

void calltree_drop(struct calltree *tree)
{
    VECTOR_FREE(&tree->calls);
    free(tree->call_of);
    weights_drop(&tree->weights);
}
