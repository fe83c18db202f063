#include "output/stacks.h"

#include "base/text.h"

static bool is_own_clone(const struct profile *profile, const struct site *caller,
                         const struct site *site)
{
    return site->in_clone && !caller->in_clone &&
           strcmp(profile->functions.items[caller->function].name,
                  profile->functions.items[site->function].name) == 0;
}

struct calltree stacks_by_site(const struct profile *profile)
{
    const struct site *sites = profile->sites.items;
    const struct node *nodes = profile->nodes.items;
    struct calltree tree = calltree_create();
    SCOPED(map) index = {0};
    tree.call_of = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        uint32_t parent = tree.call_of[nodes[i].parent];
        if (parent &&
            is_own_clone(profile, &sites[nodes[nodes[i].parent].site], &sites[nodes[i].site]))
            parent = tree.calls.items[parent].parent;
        tree.call_of[i] = calltree_child(&tree, &index, parent, nodes[i].site);
    }
    size_t width = profile->metrics.count;
    tree.weights = weights_create(width, tree.calls.count);
    VECTOR_EACH(cost, &profile->costs)
        tree.weights.self[tree.call_of[cost->node] * width + cost->metric] += cost->weight;
    calltree_add_up(&tree);
    return tree;
}

struct thread_stacks thread_stacks_open(const struct profile *profile, const struct calltree *tree)
{
    return (struct thread_stacks){
        thread_costs_open(profile), tree,
        .weights = NEW_ARRAY(uint64_t, tree->calls.count * profile->metrics.count)};
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void thread_stacks_read(struct thread_stacks *stacks, uint32_t thread)
{
    const struct profile *profile = stacks->costs.profile;
    size_t width = profile->metrics.count;
    VECTOR_EACH(call, &stacks->calls)
        memset(&stacks->weights[*call * width], 0, width * sizeof *stacks->weights);
    stacks->calls.count = 0;
    thread_costs_read(&stacks->costs, thread, &stacks->details);
    VECTOR_EACH(detail, &stacks->details.each) {
        const struct cost *cost = &profile->costs.items[detail->column];
        uint32_t call = stacks->tree->call_of[cost->node];
        if (detail->value && !weights_any(&(struct weights){width, .total = stacks->weights}, call))
            *VECTOR_ADD(&stacks->calls) = call;
        stacks->weights[call * width + cost->metric] += detail->value;
    }
    VECTOR_SORT(&stacks->calls, by_number);
}

void thread_stacks_drop(struct thread_stacks *stacks)
{
    thread_costs_drop(&stacks->costs);
    detail_list_drop(&stacks->details);
    VECTOR_FREE(&stacks->calls);
    free(stacks->weights);
}

const char *stacks_module_path(const struct profile *profile, uint32_t module)
{
    const struct module *own = &profile->modules.items[module];
    return strcmp(string_base_name(own->path), own->name) == 0 ? own->path : own->name;
}
