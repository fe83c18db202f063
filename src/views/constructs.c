// The views `omp` and `locks`.
#include "profile/constructs.h"
#include "profile/construct_names.h"
#include "views/view.h"

struct row {
    const struct construct_site *site; // the first of those in one place
    uint64_t sums[TALLY_FIELDS];
};

struct rows {
    VECTOR(struct row) each;
    uint32_t *row_of; // each construct's, or NONE
};

static void rows_drop(struct rows *rows)
{
    VECTOR_FREE(&rows->each);
    free(rows->row_of);
}

// Without lines, each instruction is a place.
static uint64_t key_of(const struct construct_site *site)
{
    const char *file = site->source.file ? site->source.file : "";
    uint64_t key = hash_pair(site->function, site->source.line ? site->source.line : site->address);
    key = XXH3_64bits_withSeed(file, strlen(file), key);
    return site->construct == CONSTRUCT_POSIX
               ? XXH3_64bits_withSeed(site->call, strlen(site->call), key)
               : key;
}

static struct rows gather(const struct profile *profile, bool of_posix)
{
    const struct sync_data *sync = &profile->sync;
    struct rows rows = {.row_of = NEW_ARRAY(uint32_t, sync->sites.count)};
    SCOPED(map) places = {0};
    for (size_t i = 0; i < sync->sites.count; i++) {
        const struct construct_site *site = &sync->sites.items[i];
        bool is_listed = of_posix ? site->construct == CONSTRUCT_POSIX
                                  : site->construct > CONSTRUCT_POSIX && !site->closes;
        rows.row_of[i] =
            is_listed ? map_intern(&places, site->construct, key_of(site), (uint32_t)places.count)
                      : NONE;
        if (rows.row_of[i] == rows.each.count)
            VECTOR_ADD(&rows.each)->site = site;
    }
    VECTOR_EACH(encounter, &sync->encounters)
        for (int field = 0; field < TALLY_FIELDS && rows.row_of[encounter->construct] != NONE;
             field++)
            rows.each.items[rows.row_of[encounter->construct]].sums[field] +=
                encounter->sums[field];
    return rows;
}

// A sample is a construct's own if that is the innermost on its stack.
static struct weights weigh(const struct profile *profile, const struct rows *rows)
{
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        keys[i] =
            constructs_has_site(profile, site) ? rows->row_of[constructs_index_of(site)] : NONE;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    struct weights sums = calltree_sum(&tree, NULL, rows->each.count);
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

static void add_place_columns(struct table *table, const char *first)
{
    table_add_column(table, first, COLUMN_RIGID);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    view_add_source_columns(table, false);
    table_add_column(table, "address", COLUMN_RIGID)->sparse = true;
}

static void add_place_cells(const struct view_context *context, const char *first,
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

static size_t add_number_column(struct table *table, const char *name)
{
    table_add_column(table, name, COLUMN_COUNT)->is_weight = true;
    return table->columns.count - 1;
}

// Text shows them only when they are asked for, or are events.
static size_t add_metric_columns(const struct view_context *context)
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

static bool has_any(const struct row *row)
{
    return row->sums[TALLY_COUNT] || row->sums[TALLY_WAIT] || row->sums[TALLY_EXEC];
}

// Some only wait, and libgomp does not tell when a single ends.
static struct value exec_of(const struct row *row)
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
    SCOPED(rows) rows = gather(context->profile, false);
    SCOPED(weights) sums = weigh(context->profile, &rows);
    add_place_columns(table, "construct");
    add_number_column(table, "count");
    size_t wait = add_number_column(table, "wait");
    add_number_column(table, "exec");
    table_add_column(table, "contended", COLUMN_COUNT)->optional = true;
    table_add_column(table, "estimated", COLUMN_COUNT)->optional = true;
    size_t metric = add_metric_columns(context);
    bool has_estimates = false;
    for (size_t i = 0; i < rows.each.count; i++) {
        const struct row *row = &rows.each.items[i];
        if (!has_any(row))
            continue;
        add_place_cells(context, construct_names[row->site->construct], row->site);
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
    SCOPED(rows) rows = gather(profile, true);
    add_place_columns(table, "call");
    add_number_column(table, "count");
    table_add_column(table, "contended", COLUMN_COUNT);
    size_t wait = add_number_column(table, "wait");
    VECTOR_EACH(row, &rows.each) {
        if (!(view_is_part(context) ? has_any(row) : row->sums[TALLY_CONTENDED] != 0))
            continue;
        add_place_cells(context, row->site->call, row->site);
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

enum {
    PLACES = NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED
};

const struct view view_omp = {"omp", "each OpenMP construct: how often, the waiting and the work",
                              PLACES | NAMING_CONSTRUCTS, build_omp};
const struct view view_locks = {"locks", "where threads waited for POSIX locks, after --locks",
                                PLACES, build_locks};
