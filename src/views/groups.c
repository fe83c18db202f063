#include "profile/clusters.h"
#include "views/measures.h"

static void add_members(const struct view_context *context, const struct clusters *clusters,
                        uint32_t number)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED(ranges) ranks = {0};
    SCOPED(map) seen = {0};
    SCOPED(text) hosts = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        uint32_t member = clusters->ranks.of_thread[i], fresh = (uint32_t)seen.count;
        if (member == NONE || clusters->of_rank[member] != number)
            continue;
        *VECTOR_ADD(&ranks.each) = (struct range){thread->rank, thread->rank + UINT64_C(1)};
        const char *host = profile->processes.items[thread->process].host;
        if (map_intern_string(&seen, host, fresh) == fresh)
            text_format(&hosts, "%s%s", fresh ? "," : "", host);
    }
    ranges_join(&ranks);
    SCOPED(text) listed = {0};
    ranges_describe(&listed, &ranks);
    table_add(table, value_text(arena_string(&table->arena, text_string(&listed))));
    table_add(table, value_text(arena_string(&table->arena, text_string(&hosts))));
}

static struct value value_of(const struct metric *metric, double weight)
{
    return view_metric_value(metric, (uint64_t)(weight + 0.5));
}

static void add_row(const struct view_context *context, const struct clusters *clusters,
                    uint32_t number)
{
    const struct cluster *cluster = &clusters->each.items[number];
    const struct metric *metric = &context->profile->metrics.items[context->metric];
    struct table *table = context->table;
    table_add(table, value_integer(cluster->count));
    add_members(context, clusters, number);
    if (cluster->function == NONE) {
        for (int i = 0; i < 4; i++)
            table_add(table, value_text(NULL));
    } else {
        view_add_function_cells(context, cluster->function);
        table_add(table, value_of(metric, cluster->own));
        table_add(table, value_of(metric, cluster->others));
    }
    table_add(table, value_of(metric, cluster->total));
}

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    SCOPED(clusters) clusters = clusters_find(context->profile, context->metric);
    table_add_column(table, "count", COLUMN_RIGID);
    table_add_column(table, "ranks", COLUMN_CODE);
    table_add_column(table, "hosts", COLUMN_CODE);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    table_add_column(table, "own", COLUMN_COUNT);
    table_add_column(table, "others", COLUMN_COUNT);
    table_add_column(table, "total", COLUMN_COUNT);
    for (uint32_t i = 0; i < clusters.each.count; i++)
        add_row(context, &clusters, i);
    if (!clusters.each.count)
        view_explain_missing_ranks(context);
    view_warn_of_unrecorded_ranks(context);
    if (clusters.each.count == CLUSTERS_MAX)
        table_warn(table, "there may be more groups than these; look into one with --rank");
    table->legend = clusters.each.count == 1 ? "All ranks spend their time alike."
                                             : "The function sets a group apart: a rank of it has "
                                               "'own' there, and any other 'others'.";
    table_sort(table, 0);
    return NULL;
}

const struct view view_groups = {"groups",
                                 "sets of ranks that behave alike, and what sets each apart",
                                 NAMING_FUNCTIONS, build, .splits_itself = true};
