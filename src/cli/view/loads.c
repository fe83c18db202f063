#include "cli/view/loads.h"

#include "cli/query.h"
#include "profile/like_runs.h"

static void give_all(struct load *load, const struct parameters *options)
{
    VECTOR_EACH(option, &options->each)
        command_give(&command_report, &load->call, option->name,
                     arena_string(&load->arena, option->value));
}

static struct error *load_runs(struct load *load, const struct viewed *viewed,
                               const struct order *order, unsigned naming)
{
    comparison_drop(&load->runs);
    load->runs = (struct comparison){0};
    size_t run = order->first_run;
    do {
        struct profile *profile = *VECTOR_ADD(&load->runs.runs) = profile_create();
        profile->sources.is_withheld = viewed->withholds_source;
        TRY(experiments_read_sources(&load->call, QUERY_SOURCE_MAP, QUERY_SOURCE_DIR,
                                     &profile->sources));
        TRY(filters_read(&load->call, QUERY_FILTERS, profile));
        TRY(experiments_load(profile, run ? &viewed->baseline : viewed->experiments,
                             run ? 1 : viewed->experiment_count, naming));
    } while (++run < order->first_run + order->run_count);
    if (order->run_count > 1)
        comparison_prepare(&load->runs, 1);
    return NULL;
}

static struct error *fill(struct load *load, const struct viewed *viewed, const struct order *order)
{
    give_all(load, &viewed->options);
    if (order->filters)
        give_all(load, order->filters);
    TRY(load_runs(load, viewed, order, order->naming));
    if (!like_runs_agree_on_kernel(load->runs.runs.items, order->run_count)) {
        TRY(load_runs(load, viewed, order,
                      (order->naming | NAMING_FUNCTIONS) & ~(unsigned)NAMING_KERNEL));
        like_runs_warn_of_kernel(load->runs.runs.items[0]);
    }
    load->forest = order->has_forest ? forest_create(&load->runs) : NULL;
    for (size_t run = 0; order->has_lanes && run < order->run_count; run++)
        load->lanes[run] = lanes_create(load->forest, run);
    load->traced = order->has_trace ? traced_create(load->runs.runs.items[0]) : NULL;
    return NULL;
}

struct error *load_create(const struct viewed *viewed, const struct order *order,
                          struct load **load)
{
    *load = NEW(struct load);
    struct error *error = fill(*load, viewed, order);
    if (error) {
        load_destroy(*load);
        *load = NULL;
    }
    return error;
}

void load_forget_split(struct load *load)
{
    free(load->split.key);
    table_drop(&load->split.whole);
    table_drop(&load->split.parts);
    memset(&load->split, 0, sizeof load->split);
}

void load_destroy(struct load *load)
{
    if (!load)
        return;
    load_forget_split(load);
    text_drop(&load->description);
    traced_destroy(load->traced);
    for (size_t run = 0; run < FOREST_RUNS; run++)
        lanes_destroy(load->lanes[run]);
    forest_destroy(load->forest);
    comparison_drop(&load->runs);
    invocation_drop(&load->call);
    arena_deinit(&load->arena);
    free(load->key);
    free(load);
}

static char *describe(const struct order *order)
{
    struct text key = {0};
    text_format(&key, "%u %zu %zu", order->naming, order->first_run, order->run_count);
    for (size_t i = 0; order->filters && i < order->filters->each.count; i++) {
        const struct parameter *filter = &order->filters->each.items[i];
        text_format(&key, " %s %zu %s", filter->name, strlen(filter->value), filter->value);
    }
    return text_take(&key);
}

struct error *rack_take(struct rack *rack, uint64_t generation, const struct viewed *viewed,
                        const struct order *order, struct hold *hold)
{
    *hold = rack_hold(rack);
    if (rack->generation != generation)
        rack_empty(rack);
    rack->generation = generation;
    SCOPED_FREE char *key = describe(order);
    size_t place = 0;
    while (place + 1 < rack->capacity && rack->loads[place] &&
           strcmp(rack->loads[place]->key, key) != 0)
        place++;
    if (!rack->loads[place] || strcmp(rack->loads[place]->key, key) != 0) {
        load_destroy(rack->loads[place]);
        TRY(load_create(viewed, order, &rack->loads[place]));
        rack->loads[place]->key = string_copy(key);
    }
    hold->load = rack->loads[place];
    for (; place; place--)
        rack->loads[place] = rack->loads[place - 1];
    rack->loads[0] = hold->load;
    return NULL;
}

struct hold rack_hold(struct rack *rack)
{
    pthread_mutex_lock(&rack->lock);
    return (struct hold){rack, rack->loads[0]};
}

void rack_empty(struct rack *rack)
{
    for (size_t i = 0; i < RACK_PLACES; i++) {
        load_destroy(rack->loads[i]);
        rack->loads[i] = NULL;
    }
}

void hold_drop(struct hold *hold)
{
    if (hold->rack)
        pthread_mutex_unlock(&hold->rack->lock);
    *hold = (struct hold){0};
}
