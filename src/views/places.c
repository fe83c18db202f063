#include "views/places.h"

#include "profile/constructs.h"

void places_drop(struct places *places)
{
    VECTOR_FREE(&places->each);
    free(places->row_of);
}

// Without lines, each instruction is a place.
static uint64_t key_of(const struct construct_site *site)
{
    const char *file = site->source.file ? site->source.file : "";
    uint64_t key = hash_pair(site->function, site->source.line ? site->source.line : site->address);
    key = XXH3_64bits_withSeed(file, strlen(file), key);
    return !construct_is_omp(site->construct)
               ? XXH3_64bits_withSeed(site->call, strlen(site->call), key)
               : key;
}

struct places places_gather(const struct profile *profile,
                            bool (*is_listed)(const struct construct_site *site))
{
    const struct sync_data *sync = &profile->sync;
    struct places places = {.row_of = NEW_ARRAY(uint32_t, sync->sites.count)};
    SCOPED(map) known = {0};
    for (size_t i = 0; i < sync->sites.count; i++) {
        const struct construct_site *site = &sync->sites.items[i];
        places.row_of[i] = is_listed(site) ? map_intern(&known, site->construct, key_of(site),
                                                        (uint32_t)known.count)
                                           : NONE;
        if (places.row_of[i] == places.each.count)
            VECTOR_ADD(&places.each)->site = site;
    }
    VECTOR_EACH(encounter, &sync->encounters)
        for (int field = 0; field < TALLY_FIELDS && places.row_of[encounter->construct] != NONE;
             field++)
            places.each.items[places.row_of[encounter->construct]].sums[field] +=
                encounter->sums[field];
    return places;
}

struct weights places_weigh(const struct profile *profile, const struct places *places)
{
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        keys[i] =
            constructs_has_site(profile, site) ? places->row_of[constructs_index_of(site)] : NONE;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    struct weights sums = calltree_sum(&tree, NULL, places->each.count);
    SCOPED_FREE uint32_t *innermost = NEW_ARRAY(uint32_t, tree.calls.count);
    innermost[0] = NONE;
    for (size_t i = 1; i < tree.calls.count; i++) {
        const struct call *call = &tree.calls.items[i];
        innermost[i] = call->key == NONE ? innermost[call->parent] : call->key;
        for (size_t metric = 0;
             call->key == NONE && innermost[i] != NONE && metric < sums.metric_count; metric++)
            sums.self[innermost[i] * sums.metric_count + metric] +=
                tree.weights.self[i * sums.metric_count + metric];
    }
    return sums;
}

void places_add_columns(struct table *table, const char *first)
{
    table_add_column(table, first, COLUMN_RIGID);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    view_add_source_columns(table, false);
    table_add_column(table, "address", COLUMN_RIGID)->sparse = true;
}

void places_add_cells(const struct view_context *context, const char *first,
                      const struct construct_site *site)
{
    table_add(context->table, value_text(first));
    view_add_labelled_cells(context, site->function, site->label);
    view_add_source_cells(context->table, site->source);
    if (site->source.line)
        table_add(context->table, value_text(NULL));
    else
        view_add_address_cell(context->table, site->address);
}

size_t places_add_sum_column(struct table *table, const char *name, enum value_type type)
{
    table_add_column(table, name, COLUMN_COUNT)->sum_type = type;
    return table->columns.count - 1;
}

size_t places_add_metric_columns(const struct view_context *context)
{
    struct table *table = context->table;
    size_t first = table->columns.count;
    struct metric_columns chosen = view_add_metric_columns(context);
    for (size_t i = first; i < table->columns.count; i++) {
        struct column *column = &table->columns.items[i];
        bool is_event = !context->profile->metrics.items[(i - first) / 2].is_time;
        column->optional |= !(context->query->metric && i == chosen.total) && !is_event;
    }
    return chosen.total;
}

bool place_has_sums(const struct place_row *row)
{
    return row->sums[TALLY_COUNT] || row->sums[TALLY_WAIT] || row->sums[TALLY_EXEC];
}
