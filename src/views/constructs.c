// The views `omp` and `locks`.
#include "profile/constructs.h"
#include "profile/construct_names.h"
#include "views/places.h"

static bool is_omp(const struct construct_site *site)
{
    return construct_is_omp(site->construct) && !site->closes;
}

static bool is_posix(const struct construct_site *site)
{
    return site->construct == CONSTRUCT_POSIX;
}

// Some only wait, and libgomp does not tell when a single ends.
static struct value exec_of(const struct place_row *row)
{
    bool is_unknown = row->site->construct == CONSTRUCT_SINGLE && !row->sums[TALLY_EXEC];
    return value_number(is_unknown ? VALUE_NULL : VALUE_TIME, row->sums[TALLY_EXEC]);
}

void view_warn_of_filtered_constructs(const struct view_context *context)
{
    const struct filter *filter = &context->profile->filter;
    if (filter_has(filter, FILTER_TIME))
        table_warn(context->table, "counts and times are stored at intervals, so "
                                   "those at the edges of --time are estimates");
    if (filter_has(filter, FILTER_CPU) || filter_has(filter, FILTER_FOCUS) ||
        filter_has(filter, FILTER_IGNORE))
        table_warn(context->table, "counts and times have no stack and no processor, so --focus, "
                                   "--ignore and --cpu keep those of a site whole, or not at all");
}

void view_explain_missing_constructs(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    const char *reason = construct_names_absence(profile);
    if (profile->sync.is_explained || view_is_part(context))
        return;
    if (profile->filter.kinds && profile->sync.sites.count)
        table_warn(context->table, "the filter leaves no OpenMP construct");
    else
        table_warn(context->table,
                   arena_format(&context->table->arena, "no OpenMP construct was seen: %s",
                                reason ? reason
                                       : "the program has none, or its runtime is linked "
                                         "statically or is not GCC's, LLVM's or Intel's"));
}

static struct error *build_omp(const struct view_context *context)
{
    struct table *table = context->table;
    SCOPED(places) rows = places_gather(context->profile, is_omp);
    SCOPED(weights) sums = places_weigh(context->profile, &rows);
    places_add_columns(table, "construct");
    places_add_sum_column(table, "count", VALUE_INTEGER);
    size_t wait = places_add_sum_column(table, "wait", VALUE_TIME);
    places_add_sum_column(table, "exec", VALUE_TIME);
    table_add_column(table, "contended", COLUMN_COUNT)->optional = true;
    table_add_column(table, "estimated", COLUMN_COUNT)->optional = true;
    size_t metric = places_add_metric_columns(context);
    bool has_estimates = false;
    for (size_t i = 0; i < rows.each.count; i++) {
        const struct place_row *row = &rows.each.items[i];
        if (!place_has_sums(row))
            continue;
        places_add_cells(context, construct_names[row->site->construct], row->site);
        table_add(table, value_integer(row->sums[TALLY_COUNT]));
        table_add(table, value_number(VALUE_TIME, row->sums[TALLY_WAIT]));
        table_add(table, exec_of(row));
        table_add(table, value_integer(row->sums[TALLY_CONTENDED]));
        table_add(table, value_number(VALUE_BOOLEAN, row->sums[TALLY_UNTIMED] != 0));
        view_add_metric_cells(table, &sums, i);
        has_estimates |= row->sums[TALLY_UNTIMED] != 0;
    }
    table->legend = has_estimates ? "Times are summed over threads. Where holds are brief, exec is "
                                    "estimated from a random part of them (column 'estimated')."
                                  : "Times are summed over threads.";
    view_warn_of_filtered_constructs(context);
    if (!table_rows(table))
        view_explain_missing_constructs(context);
    table_sort(table, context->query->metric ? metric : wait);
    return NULL;
}

static struct error *build_locks(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED(places) rows = places_gather(profile, is_posix);
    places_add_columns(table, "call");
    places_add_sum_column(table, "count", VALUE_INTEGER);
    table_add_column(table, "contended", COLUMN_COUNT);
    size_t wait = places_add_sum_column(table, "wait", VALUE_TIME);
    VECTOR_EACH(row, &rows.each) {
        if (!(view_is_part(context) ? place_has_sums(row) : row->sums[TALLY_CONTENDED] != 0))
            continue;
        places_add_cells(context, row->site->call, row->site);
        table_add(table, value_integer(row->sums[TALLY_COUNT]));
        table_add(table, value_integer(row->sums[TALLY_CONTENDED]));
        table_add(table, value_number(VALUE_TIME, row->sums[TALLY_WAIT]));
    }
    view_warn_of_filtered_constructs(context);
    if (!(profile->sync.interception & INTERCEPT_LOCKS))
        table_warn(table, "locks were not measured; record with --locks");
    else if (!table_rows(table) && profile->facts.samplers & 1 << SAMPLER_EXTERNAL)
        table_warn(table, "the external sampler, which serves static programs, sees no locks; "
                          "link the program dynamically");
    else if (!table_rows(table))
        table_warn(table, "no thread had to wait for a POSIX lock or barrier");
    table_sort(table, wait);
    return NULL;
}

const struct view view_omp = {"omp", "each OpenMP construct: how often, the waiting and the work",
                              PLACES_NAMING | NAMING_CONSTRUCTS, build_omp};
const struct view view_locks = {"locks", "where threads waited for POSIX locks, after --locks",
                                PLACES_NAMING, build_locks};
