// The views `mpi` and `messages`.
#include "profile/mpi_calls.h"
#include "views/places.h"

void view_explain_missing_calls(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    if (profile->mpi.is_explained || view_is_part(context))
        return;
    VECTOR_EACH(site, &profile->sync.sites) {
        if (profile->mpi.worlds.count || !construct_site_is_mpi_call(site))
            continue;
        table_warn(context->table,
                   "no rank completed MPI_Init, so calls are only counted and timed; "
                   "a program that uses sessions must call it too for the rest");
        return;
    }
    table_warn(context->table,
               profile->filter.kinds && profile->mpi.worlds.count
                   ? "the filter leaves no MPI call"
                   : arena_format(&context->table->arena, "no MPI call was seen: %s",
                                  mpi_calls_absence(profile)));
}

void view_warn_of_unrecorded_ranks(const struct view_context *context)
{
    if (context->profile->mpi.has_chosen_ranks && !view_is_part(context))
        table_warn(context->table, "--only-ranks left ranks out, and one of those may be the "
                                   "slowest; record all to judge the whole job");
}

static struct error *build_mpi(const struct view_context *context)
{
    struct table *table = context->table;
    SCOPED(places) rows = places_gather(context->profile, construct_site_is_mpi_call);
    SCOPED(weights) sums = places_weigh(context->profile, &rows);
    places_add_columns(table, "call");
    places_add_sum_column(table, "count", VALUE_INTEGER);
    places_add_sum_column(table, "bytes", VALUE_INTEGER);
    size_t time = places_add_sum_column(table, "time", VALUE_TIME);
    size_t metric = places_add_metric_columns(context);
    for (size_t i = 0; i < rows.each.count; i++) {
        const struct place_row *row = &rows.each.items[i];
        if (!place_has_sums(row))
            continue;
        places_add_cells(context, row->site->call, row->site);
        table_add(table, value_integer(row->sums[MPI_TALLY_COUNT]));
        table_add(table,
                  value_number(context->profile->mpi.worlds.count ? VALUE_INTEGER : VALUE_NULL,
                               row->sums[MPI_TALLY_BYTES]));
        table_add(table, value_number(VALUE_TIME, row->sums[MPI_TALLY_TIME]));
        view_add_metric_cells(table, &sums, i);
    }
    table->legend = context->query->by ? NULL : "Summed over ranks; see --stats and --by rank.";
    view_warn_of_filtered_constructs(context);
    if (!table_rows(table) || !context->profile->mpi.worlds.count)
        view_explain_missing_calls(context);
    table_sort(table, context->query->metric ? metric : time);
    return NULL;
}

static struct error *build_messages(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED(map) index = {0};
    VECTOR(struct traffic) pairs = {0};
    VECTOR_EACH(each, &profile->mpi.traffic) {
        uint32_t place = map_intern(&index, profile->threads.items[each->thread].rank, each->to,
                                    (uint32_t)pairs.count);
        if (place >= pairs.count) {
            *VECTOR_ADD(&pairs) = *each;
            continue;
        }
        pairs.items[place].count += each->count;
        pairs.items[place].bytes += each->bytes;
    }
    table_add_column(table, "from", COLUMN_RIGID);
    table_add_column(table, "to", COLUMN_RIGID);
    places_add_sum_column(table, "count", VALUE_INTEGER);
    size_t bytes = places_add_sum_column(table, "bytes", VALUE_INTEGER);
    VECTOR_EACH(pair, &pairs) {
        table_add(table, view_rank_value(profile->threads.items[pair->thread].rank));
        table_add(table, value_integer(pair->to));
        table_add(table, value_integer(pair->count));
        table_add(table, value_integer(pair->bytes));
    }
    VECTOR_FREE(&pairs);
    view_warn_of_filtered_constructs(context);
    if (!profile->mpi.worlds.count)
        view_explain_missing_calls(context);
    else if (!table_rows(table) && !view_is_part(context))
        table_warn(table, "no point-to-point message was sent; 'sonde report mpi' has the bytes of "
                          "collective and one-sided calls");
    table_sort(table, bytes);
    return NULL;
}

const struct view view_mpi = {"mpi", "each MPI call and site: how often, the bytes and the time",
                              PLACES_NAMING, build_mpi};
const struct view view_messages = {"messages", "the messages between each pair of ranks",
                                   NAMING_NONE, build_messages};
