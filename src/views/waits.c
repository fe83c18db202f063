#include "base/sys.h"
#include "profile/mpi_calls.h"
#include "views/places.h"

enum {
    // A rank with samples for less than this part of a long wait was not running at all.
    LEAST_SAMPLED = 50,
    LONG_WAIT = 10, // periods of the sampler
};

static const char *const pattern_names[WAIT_PATTERNS] = {"late_sender",     "late_receiver",
                                                         "wait_at_barrier", "wait_at_nxn",
                                                         "late_broadcast",  "early_reduce"};

// A rank's part in a row, or a function's in that.
struct blame {
    uint32_t row, rank, function;
    uint64_t time, sampled;
};

struct wait_row {
    const struct construct_site *site;
    enum wait_pattern pattern;
    bool is_estimate;
    uint64_t count, time;
    const struct blame *rank, *function; // with the most
};

struct summing {
    struct map row_index, blame_index;
    VECTOR(struct wait_row) rows;
    VECTOR(struct blame) blames;
};

static void summing_drop(struct summing *summing)
{
    map_drop(&summing->row_index);
    map_drop(&summing->blame_index);
    VECTOR_FREE(&summing->rows);
    VECTOR_FREE(&summing->blames);
}

static struct blame *blame_of(struct summing *summing, struct blame key)
{
    uint32_t index =
        map_intern(&summing->blame_index, key.row, (uint64_t)key.rank << 32 | key.function,
                   (uint32_t)summing->blames.count);
    if (index == summing->blames.count)
        *VECTOR_ADD(&summing->blames) = key;
    return &summing->blames.items[index];
}

static void add_wait(struct summing *summing, const struct places *places, const struct wait *wait)
{
    uint32_t place = places->row_of[wait->construct];
    if (place == NONE)
        return;
    uint32_t index =
        map_intern(&summing->row_index, wait->pattern, place, (uint32_t)summing->rows.count);
    if (index == summing->rows.count)
        *VECTOR_ADD(&summing->rows) =
            (struct wait_row){places->each.items[place].site, wait->pattern};
    struct blame *rank = blame_of(summing, (struct blame){index, wait->cause_rank, NONE});
    if (wait->cause_site != NONE) {
        rank->sampled += wait->time;
        blame_of(summing, (struct blame){index, wait->cause_rank, wait->cause_function})->time +=
            wait->time;
        return;
    }
    struct wait_row *row = &summing->rows.items[index];
    rank->time += wait->time;
    row->time += wait->time;
    row->count += wait->count;
    row->is_estimate |= wait->is_estimate;
}

static void choose_causes(struct summing *summing)
{
    VECTOR_EACH(blame, &summing->blames) {
        struct wait_row *row = &summing->rows.items[blame->row];
        if (blame->function == NONE && (!row->rank || blame->time > row->rank->time))
            row->rank = blame;
    }
    VECTOR_EACH(blame, &summing->blames) {
        struct wait_row *row = &summing->rows.items[blame->row];
        if (blame->function != NONE && blame->function != SITE_SONDE &&
            blame->rank == row->rank->rank && (!row->function || blame->time > row->function->time))
            row->function = blame;
    }
}

// NONE if the waits were too brief to have a sample.
static uint32_t cause_of(const struct profile *profile, const struct wait_row *row)
{
    uint64_t rate = profile->facts.requested_rate;
    bool is_long =
        rate && row->rank->time > LONG_WAIT * (NS_PER_SECOND / rate + profile->facts.tick);
    if (is_long && row->rank->sampled < row->rank->time / LEAST_SAMPLED)
        return SITE_UNSAMPLED;
    return row->function ? row->function->function : NONE;
}

static size_t add_columns(struct table *table)
{
    table_add_column(table, "pattern", COLUMN_RIGID);
    places_add_columns(table, "call");
    table->columns.items[table_column(table, "file")].expendable = true;
    size_t wait = places_add_sum_column(table, "wait", VALUE_TIME);
    static const struct column of_each_part[] = {{"count", COLUMN_COUNT, .optional = true},
                                                 {"cause_rank", COLUMN_RIGID, .label = "by rank"},
                                                 {"cause_function", COLUMN_FUNCTION, .label = "in"},
                                                 {"cause_share", COLUMN_COUNT, .optional = true},
                                                 {"estimated", COLUMN_COUNT, .optional = true}};
    for (size_t i = 0; i < COUNT_OF(of_each_part); i++) {
        struct column *column = table_add_column(table, of_each_part[i].name, COLUMN_PLAIN);
        *column = of_each_part[i];
        column->is_own = true;
    }
    return wait;
}

static void add_row(const struct view_context *context, const struct wait_row *row, uint32_t cause)
{
    struct table *table = context->table;
    table_add(table, value_text(pattern_names[row->pattern]));
    places_add_cells(context, row->site->call, row->site);
    table_add(table, value_number(VALUE_TIME, row->time));
    table_add(table, value_number(row->is_estimate ? VALUE_NULL : VALUE_INTEGER, row->count));
    table_add(table, value_integer(row->rank->rank));
    table_add(table,
              value_text(cause == NONE ? NULL : context->profile->functions.items[cause].name));
    table_add(table, value_share(row->rank->time, row->time));
    table_add(table, value_number(VALUE_BOOLEAN, row->is_estimate));
}

static void explain(const struct view_context *context, bool has_unsampled)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    bool has_estimates = false;
    VECTOR_EACH(world, &profile->mpi.worlds)
        has_estimates |= !world->ideal;
    if (!profile->mpi.worlds.count)
        view_explain_missing_calls(context);
    if (has_estimates)
        table_warn(table, "these waits are an estimate from the samples; record with --trace to "
                          "make them exact");
    else if (profile->mpi.worlds.count && !table_rows(table))
        table_warn(table, "no rank had to wait for another");
    if (has_unsampled)
        table_warn(table, "a cause of <unsampled> means that the late rank was not running; record "
                          "with --blocked to see where it was");
}

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    SCOPED(places) places = places_gather(profile, construct_site_is_mpi_call);
    SCOPED(summing) summing = {0};
    VECTOR_EACH(wait, &profile->mpi.waits)
        add_wait(&summing, &places, wait);
    choose_causes(&summing);
    size_t wait = add_columns(context->table);
    bool has_unsampled = false;
    VECTOR_EACH(row, &summing.rows) {
        if (!row->time)
            continue;
        uint32_t cause = cause_of(profile, row);
        has_unsampled |= cause == SITE_UNSAMPLED;
        add_row(context, row, cause);
    }
    context->table->legend = "Each row names the rank that caused the most of its waiting, and "
                             "what that rank ran meanwhile.";
    explain(context, has_unsampled);
    table_sort(context->table, wait);
    return NULL;
}

const struct view view_waits = {"waits", "where ranks waited, for which rank, and what that ran",
                                PLACES_NAMING | NAMING_REPLAY | NAMING_INSTANTS, build};
