#include "profile/blames.h"
#include "profile/mpi_calls.h"
#include "views/places.h"

static const char *const pattern_names[WAIT_PATTERNS] = {
    "late_sender",  "late_receiver",  "wait_at_barrier", "wait_at_nxn",     "late_broadcast",
    "early_reduce", "wait_at_create", "wait_at_fence",   "wait_at_finalize"};

static size_t add_columns(struct table *table)
{
    table_add_column(table, "pattern", COLUMN_RIGID);
    places_add_columns(table, "call");
    table->columns.items[table_column(table, "file")].expendable = true;
    size_t wait = places_add_sum_column(table, "wait", VALUE_TIME);
    static const struct column of_each_part[] = {
        {"count", COLUMN_COUNT, .optional = true},
        {"cause_rank", COLUMN_RIGID, .label = "by rank"},
        {"cause_function", COLUMN_FUNCTION, .label = "in"},
        {"cause_share", COLUMN_COUNT, .optional = true},
        {"origin_rank", COLUMN_RIGID, .optional = true},
        {"origin_function", COLUMN_FUNCTION, .optional = true},
        {"estimated", COLUMN_COUNT, .optional = true}};
    for (size_t i = 0; i < COUNT_OF(of_each_part); i++) {
        struct column *column = table_add_column(table, of_each_part[i].name, COLUMN_PLAIN);
        *column = of_each_part[i];
        column->is_own = true;
    }
    return wait;
}

static const char *name_of_cause(const struct profile *profile, const struct blames *by_call,
                                 const struct blamed_row *row)
{
    uint32_t cause = row ? blames_cause(profile, by_call, row) : NONE;
    return cause == NONE ? NULL : profile->functions.items[cause].name;
}

static void add_row(const struct view_context *context, const struct blames *by_call,
                    const struct blamed_row *row, const struct construct_site *site)
{
    const struct profile *profile = context->profile;
    const struct blamed_row *origin = blames_origin(profile, by_call, row);
    struct table *table = context->table;
    table_add(table, value_text(pattern_names[row->first->pattern]));
    places_add_cells(context, site->call, site);
    table_add(table, value_number(VALUE_TIME, row->time));
    table_add(table, value_number(row->is_estimate ? VALUE_NULL : VALUE_INTEGER, row->count));
    table_add(table, view_rank_value(row->rank ? row->rank->rank : NONE));
    table_add(table, value_text(name_of_cause(profile, by_call, row)));
    table_add(table, row->lacks_causes || !row->rank ? value_number(VALUE_NULL, 0)
                                                     : value_share(row->rank->time, row->time));
    table_add(table, view_rank_value(origin && origin->rank ? origin->rank->rank : NONE));
    table_add(table, value_text(name_of_cause(profile, by_call, origin)));
    table_add(table, value_number(VALUE_BOOLEAN, row->is_estimate));
}

static void explain(const struct view_context *context, const struct blames *by_call,
                    const struct blames *rows)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    bool lacks_trace = false, has_estimates = false, has_unsampled = false, has_origins = false,
         lacks_causes = false;
    VECTOR_EACH(world, &profile->mpi.worlds)
        lacks_trace |= !world->ideal;
    VECTOR_EACH(row, &rows->rows) {
        has_estimates |= row->is_estimate;
        lacks_causes |= row->lacks_causes;
        has_unsampled |= blames_cause(profile, by_call, row) == SITE_UNSAMPLED;
        has_origins |= blames_origin(profile, by_call, row) != NULL;
    }
    table->columns.items[table_column(table, "origin_rank")].optional = !has_origins;
    table->columns.items[table_column(table, "origin_function")].optional = !has_origins;
    table->legend = has_origins ? "Each row names the rank that caused the most of its waiting, "
                                  "what that ran meanwhile, and if it waited too, where that began."
                                : "Each row names the rank that caused the most of its waiting, "
                                  "and what that rank ran meanwhile.";
    view_warn_of_filtered_constructs(context);
    view_warn_of_unrecorded_ranks(context);
    if (!profile->mpi.worlds.count)
        view_explain_missing_calls(context);
    if (lacks_trace)
        table_warn(table, "these waits are an estimate from the samples; record with --trace to "
                          "make them exact");
    else if (has_estimates)
        table_warn(table, "the waits of calls that had not returned where the trace ends are an "
                          "estimate from the samples");
    else if (profile->mpi.worlds.count && !table_rows(table))
        table_warn(table, "no call that returned had to wait for another rank; 'sonde report mpi' "
                          "has the others too, as in a deadlock");
    if (lacks_causes || (context->query->by && profile->mpi.pooled_waits.count))
        table_warn(table, "too many pairs of ranks waited for each other, so the causes in split "
                          "rows are those of the run's first part; choose some ranks with --rank");
    if (has_unsampled)
        table_warn(table, "a cause of <unsampled> means that the late rank was not running; record "
                          "with --blocked to see where it was");
}

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    SCOPED(places) places = places_gather(profile, construct_site_is_mpi_call);
    SCOPED(blames) by_call = blames_by_call(profile);
    SCOPED(blames) rows = {0};
    VECTOR_EACH(wait, &profile->mpi.waits)
        if (places.row_of[wait->construct] != NONE)
            blames_add(&rows, wait->pattern, places.row_of[wait->construct], wait);
    VECTOR_EACH(wait, &profile->mpi.pooled_waits)
        blames_add_pooled(&rows, wait->pattern, places.row_of[wait->construct], wait);
    blames_settle(&rows);
    size_t wait = add_columns(context->table);
    VECTOR_EACH(row, &rows.rows)
        if (row->time)
            add_row(context, &by_call, row,
                    places.each.items[places.row_of[row->first->construct]].site);
    explain(context, &by_call, &rows);
    table_sort(context->table, wait);
    return NULL;
}

const struct view view_waits = {"waits", "where ranks waited, for which rank, and what that ran",
                                PLACES_NAMING | NAMING_REPLAY | NAMING_INSTANTS, build};
