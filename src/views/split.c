#include "views/split.h"

#include "profile/parts.h"
#include "profile/ranks.h"
#include "views/identity.h"
#include "views/statistics.h"

const char *const split_names[SPLITS] = {
    [SPLIT_THREAD] = "thread", [SPLIT_PROCESS] = "process", [SPLIT_RANK] = "rank"};

// A row of the result.
struct share {
    uint32_t row;    // the whole's
    uint32_t thread; // one of its part's; NONE if the row is not split
    uint32_t part;
    size_t numbers; // where its cells are, if it is
};

struct splitting {
    const struct view *view;
    const struct profile *profile;
    const struct query *query;
    struct series *series;
    const struct table *whole;
    struct map rows; // by key
    VECTOR(struct share) shares;
    VECTOR(struct value) cells; // the parts' rows, of which only the numbers are valid
    enum split across;          // what the statistics are taken across
    struct measures measures;
    struct statistics statistics;
};

static void splitting_drop(struct splitting *splitting)
{
    map_drop(&splitting->rows);
    VECTOR_FREE(&splitting->shares);
    VECTOR_FREE(&splitting->cells);
    statistics_drop(&splitting->statistics);
    measures_drop(&splitting->measures);
}

static bool lists_tasks(const struct view *view)
{
    return view == &view_threads || view == &view_processes || view == &view_ranks;
}

struct error *split_check(const struct view *view, const struct query *query)
{
    bool has_wrong_by = query->by && query->by != SPLIT_RANK;
    if (has_wrong_by && view->splits_itself)
        return error_usage("--by means nothing in '%s' but for ranks; use it "
                           "with 'functions' or 'tree', or see 'threads'",
                           view->name);
    if ((query->by || query->with_stats) &&
        (view == &view_groups || view == &view_scaling || view == &view_findings))
        return error_usage("--by and --stats mean nothing in '%s', which is about all ranks; use "
                           "them with 'functions'",
                           view->name);
    if (has_wrong_by && lists_tasks(view))
        return error_usage("--by means nothing in '%s', whose rows are split already; see '%s', or "
                           "use it with 'functions' or 'tree'",
                           view->name, query->by == SPLIT_THREAD ? "threads" : "processes");
    return NULL;
}

// So that a script can give the same options to every view of an MPI run.
struct error *split_excuse_list(const struct view *view, const struct profile *profile,
                                const struct query *query, struct table *table)
{
    if (!query->with_stats || (view != &view_marks && view != &view_trace && view != &view_clocks))
        return NULL;
    if (!profile->mpi.clocks.count)
        return error_usage("--stats means nothing in '%s', which has no metric columns; use it "
                           "with 'functions' or 'tree', or see 'threads'",
                           view->name);
    table_warn(table, "--stats adds nothing to this view, which has no metric columns");
    return NULL;
}

// NONE for a thread that is no rank's.
static uint32_t part_of(const struct profile *profile, enum split by, uint32_t thread)
{
    return by == SPLIT_THREAD    ? thread
           : by == SPLIT_PROCESS ? profile->threads.items[thread].process
                                 : profile->threads.items[thread].rank;
}

// The first thread of a part.
struct leader {
    uint32_t part, thread;
};

// In order of the parts.
struct leaders {
    VECTOR(struct leader) each;
};

static void leaders_drop(struct leaders *leaders)
{
    VECTOR_FREE(&leaders->each);
}

static int by_part(const void *a, const void *b)
{
    return COMPARE(((const struct leader *)a)->part, ((const struct leader *)b)->part);
}

// A pattern chooses among stacks, so a thread that has none of them did 0 of that work. One that a
// time or a processor leaves out may not have been there at all.
static bool is_counted(const struct filter *filter, const struct thread *thread)
{
    bool is_sliced = filter_has(filter, FILTER_TIME) || filter_has(filter, FILTER_MARK) ||
                     filter_has(filter, FILTER_CPU);
    return is_sliced ? !thread->is_left_out : thread_is_listed(thread, filter);
}

static struct leaders find_leaders(const struct profile *profile, enum split by, bool only_counted)
{
    struct leaders leaders = {0};
    SCOPED(map) seen = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if ((!only_counted || is_counted(&profile->filter, &profile->threads.items[thread])) &&
            map_intern(&seen, 0, part_of(profile, by, thread), thread) == thread)
            *VECTOR_ADD(&leaders.each) = (struct leader){part_of(profile, by, thread), thread};
    VECTOR_SORT(&leaders.each, by_part);
    return leaders;
}

// `thread` is one of the part's.
typedef void row_visitor(struct splitting *splitting, uint32_t thread, uint32_t whole_row,
                         const struct table *table, size_t row);

static struct error *visit_parts(struct splitting *splitting, enum split by, row_visitor *visit)
{
    const struct profile *profile = splitting->profile;
    SCOPED(leaders) leaders = find_leaders(profile, by, false);
    SCOPED(map) places = {0};
    for (uint32_t i = 0; i < leaders.each.count; i++)
        map_intern(&places, 0, leaders.each.items[i].part, i);
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, profile->threads.count);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        numbers[thread] = map_find(&places, 0, part_of(profile, by, thread));
    SCOPED(parts) parts = parts_create(profile, numbers, leaders.each.count);
    splitting->series->is_part = true;
    for (uint32_t i = 0; i < leaders.each.count; i++) {
        const struct profile *part = parts_take(&parts, i);
        if (!part)
            continue;
        SCOPED(table) table = {0};
        TRY(view_build(splitting->view, part, splitting->query, splitting->series, &table));
        SCOPED_FREE uint64_t *keys = identity_in_profile(&table);
        for (size_t row = 0; row < table_rows(&table); row++) {
            uint32_t whole_row = map_find(&splitting->rows, 0, keys[row]);
            if (whole_row != NONE)
                visit(splitting, leaders.each.items[i].thread, whole_row, &table, row);
        }
    }
    return NULL;
}

static void keep_share(struct splitting *splitting, uint32_t thread, uint32_t whole_row,
                       const struct table *table, size_t row)
{
    bool has_weight = false;
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].sum_type || table->columns.items[i].kind == COLUMN_METRIC)
            has_weight |= value_as_number(table_cell(table, row, i)) > 0;
    if (!has_weight)
        return;
    *VECTOR_ADD(&splitting->shares) =
        (struct share){whole_row, thread, part_of(splitting->profile, splitting->query->by, thread),
                       splitting->cells.count};
    for (size_t column = 0; column < table->columns.count; column++)
        *VECTOR_ADD(&splitting->cells) = *table_cell(table, row, column);
}

// What divides the members into the groups that statistics are taken across.
static enum split grouped_by(const struct splitting *splitting)
{
    enum split by = splitting->view == &view_processes ? SPLIT_PROCESS : splitting->query->by;
    return by == SPLIT_THREAD || splitting->view == &view_ranks || splitting->view == &view_threads
               ? SPLIT_NONE
               : by;
}

static uint32_t group_of(const struct splitting *splitting, uint32_t thread)
{
    enum split by = grouped_by(splitting);
    return by ? part_of(splitting->profile, by, thread) : NONE;
}

static void count_share(struct splitting *splitting, uint32_t thread, uint32_t whole_row,
                        const struct table *table, size_t row)
{
    if (part_of(splitting->profile, splitting->across, thread) != NONE)
        statistics_add(&splitting->statistics, whole_row, group_of(splitting, thread), thread,
                       table, row);
}

// False if the view must be built for each member after all.
static bool take_spreads(struct splitting *splitting)
{
    const struct measures *measures = &splitting->measures;
    const struct spread *spreads = splitting->series->spreads;
    if (!spreads || measures->count > measures->plain)
        return false;
    for (uint32_t row = 0; row < table_rows(splitting->whole); row++) {
        size_t place = table_cell(splitting->whole, row, measures->columns[0])->item - 1;
        statistics_take(&splitting->statistics, row, spreads + place * measures->plain);
    }
    return true;
}

static struct error *gather_statistics(struct splitting *splitting)
{
    const struct profile *profile = splitting->profile;
    bool is_across_ranks =
        splitting->view == &view_ranks ||
        (!lists_tasks(splitting->view) && !splitting->query->by && ranks_count(profile) > 1);
    splitting->across = is_across_ranks ? SPLIT_RANK : SPLIT_THREAD;
    SCOPED(leaders) members = find_leaders(profile, splitting->across, true);
    VECTOR_EACH(member, &members.each)
        if (member->part != NONE)
            statistics_enrol(&splitting->statistics, group_of(splitting, member->thread),
                             member->thread);
    if (take_spreads(splitting))
        return NULL;
    if (!lists_tasks(splitting->view))
        return visit_parts(splitting, splitting->across, count_share);
    // These rows are members and not places, so all count as one place.
    SCOPED(table) table = {0};
    TRY(view_build(is_across_ranks ? &view_ranks : &view_threads, profile, splitting->query, NULL,
                   &table));
    SCOPED(map) listed = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (!profile->threads.items[thread].is_left_out)
            map_intern(&listed, 0, part_of(profile, splitting->across, thread), thread);
    size_t row = 0;
    VECTOR_EACH(member, &members.each)
        if (member->part != NONE && map_find(&listed, 0, member->part) != NONE)
            count_share(splitting, member->thread, 0, &table, row++);
    return NULL;
}

static int by_row(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->part, b->part);
}

// A tree stays in the order of the parts, each of which is then a tree of its own.
static struct error *gather_shares(struct splitting *splitting)
{
    const struct table *whole = splitting->whole;
    const struct query *query = splitting->query;
    if (query->by)
        TRY(visit_parts(splitting, query->by, keep_share));
    SCOPED_FREE bool *is_split = NEW_ARRAY(bool, table_rows(whole));
    VECTOR_EACH(share, &splitting->shares)
        is_split[share->row] = true;
    // People need the rest of a listing to read it.
    bool keeps_rest = !query->by || (query->for_people && whole->heat.whole);
    for (uint32_t row = 0; keeps_rest && row < table_rows(whole); row++)
        if (!is_split[row])
            *VECTOR_ADD(&splitting->shares) = (struct share){row, NONE, NONE};
    if (whole->depth_column == NO_COLUMN)
        VECTOR_SORT(&splitting->shares, by_row);
    return NULL;
}

static void add_part_columns(const struct splitting *splitting, struct table *table)
{
    enum split by = splitting->query->by;
    struct column *first =
        table_add_column(table, by == SPLIT_RANK ? "rank" : "process", COLUMN_RIGID);
    first->leads = first->sparse = true;
    if (by != SPLIT_THREAD)
        return;
    first->optional = splitting->profile->processes.count == 1;
    first->sparse = !first->optional;
    struct column *thread = table_add_column(table, "thread", COLUMN_RIGID);
    thread->leads = thread->sparse = true;
}

// Returns `key` with the part mixed in.
static uint64_t add_part_cells(const struct splitting *splitting, struct table *table,
                               uint32_t part, uint64_t key)
{
    enum value_type type = part == NONE ? VALUE_NULL : VALUE_INTEGER;
    if (splitting->query->by != SPLIT_THREAD) {
        table_add(table, value_number(type, type ? part : 0));
        return hash_pair(key, part);
    }
    struct thread thread = type ? splitting->profile->threads.items[part] : (struct thread){0};
    table_add(table, value_number(type, thread.process));
    table_add(table, value_number(type, thread.number));
    return hash_pair(hash_pair(key, type), (uint64_t)thread.process << 32 | thread.number);
}

static void add_statistics(const struct splitting *splitting, struct table *table,
                           const struct share *share)
{
    const struct table *whole = splitting->whole;
    uint32_t group = grouped_by(splitting) ? share->part : NONE;
    if (splitting->view == &view_processes)
        group = (uint32_t)table_cell(whole, share->row, table_column(whole, "process"))->integer;
    statistics_add_cells(&splitting->statistics, table,
                         lists_tasks(splitting->view) ? 0 : share->row, group);
}

static uint64_t *add_rows(const struct splitting *splitting, struct table *table,
                          const uint64_t *old_keys)
{
    const struct table *whole = splitting->whole;
    uint64_t *keys = NEW_ARRAY(uint64_t, splitting->shares.count);
    VECTOR_RESERVE(&table->cells, splitting->shares.count * table->columns.count);
    size_t notes = 0;
    VECTOR_EACH(share, &splitting->shares) {
        bool is_spare = table_row_is_spare(whole, share->row);
        if (is_spare && !old_keys)
            continue;
        size_t row = table_rows(table);
        for (; notes < whole->notes.count && whole->notes.items[notes].row <= share->row; notes++) {
            struct note *note = VECTOR_ADD(&table->notes);
            *note = whole->notes.items[notes];
            note->row = row;
        }
        for (size_t i = 0; i < whole->columns.count; i++) {
            const struct column *column = &whole->columns.items[i];
            bool is_own = share->thread != NONE && (column->kind >= COLUMN_COUNT || column->is_own);
            struct value value = is_own ? splitting->cells.items[share->numbers + i]
                                        : *table_cell(whole, share->row, i);
            value.item = !i && is_spare ? ROW_IS_SPARE : 0;
            table_add(table, value);
        }
        keys[row] = old_keys ? old_keys[share->row] : 0;
        if (splitting->query->by)
            keys[row] = add_part_cells(splitting, table, share->part, keys[row]);
        if (splitting->query->with_stats)
            add_statistics(splitting, table, share);
    }
    return keys;
}

struct error *split_table(const struct view *view, const struct profile *profile,
                          const struct query *query, struct series *series, struct table *table,
                          const uint64_t *own_keys, uint64_t **keys)
{
    struct query unsplit = *query;
    unsplit.by = SPLIT_NONE;
    query = lists_tasks(view) ? &unsplit : query; // their rows have their ranks already
    SCOPED(splitting) splitting = {view, profile, query, series, table};
    TRY(measures_find(&splitting.measures, profile, query->metric, table));
    splitting.statistics = statistics_create(&splitting.measures, table);
    if (query->by == SPLIT_RANK && !profile->mpi.clocks.count)
        view_explain_missing_ranks(&(struct view_context){profile, .table = table});
    if (!splitting.statistics.columns.count && query->with_stats)
        return error_usage("'%s' has no metrics for --stats; use --by thread", view->name);
    for (uint32_t row = 0; row < table_rows(table); row++)
        map_intern(&splitting.rows, 0, own_keys[row], row);
    TRY(gather_shares(&splitting));
    if (query->with_stats)
        TRY(gather_statistics(&splitting));

    struct table result = table_create_like(table);
    if (query->by)
        add_part_columns(&splitting, &result);
    if (query->with_stats)
        statistics_add_columns(&splitting.statistics, &result);
    SCOPED_FREE uint64_t *old_keys = keys ? *keys : NULL;
    uint64_t *new_keys = add_rows(&splitting, &result, old_keys);
    if (keys)
        *keys = new_keys;
    else
        free(new_keys);
    // Rows with keys are sorted once they are compared.
    if (!keys && query->by && result.depth_column == NO_COLUMN && result.sorted_column != NO_COLUMN)
        table_sort(&result, result.sorted_column);
    VECTOR_EACH(warning, &table->warnings)
        *VECTOR_ADD(&result.warnings) = *warning;
    arena_adopt(&result.arena, &table->arena);
    table_drop(table);
    *table = result;
    return NULL;
}
