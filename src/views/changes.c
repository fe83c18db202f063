#include "views/changes.h"

#include <math.h>

struct job {
    const struct comparison *comparison;
    const struct lineup *lineup;
    const struct measures *measures;
    struct significance significance;
    size_t width;             // of the runs' tables
    size_t *measure_of;       // by column: that which it holds or is a statistic of, or NO_COLUMN
    double *nothing;          // [run * measures + measure]: what a row is worth that is not there
    double *numbers;          // the same for the present row
    struct verdict *verdicts; // by measure
};

static void job_drop(struct job *job)
{
    significance_drop(&job->significance);
    free(job->measure_of);
    free(job->nothing);
    free(job->numbers);
    free(job->verdicts);
}

struct column *changes_add_columns(struct table *table, size_t head)
{
    static const char *const suffixes[] = {".base", ".delta", ".ratio"};
    static const enum column_kind kinds[] = {COLUMN_BESIDE, COLUMN_CHANGE, COLUMN_RATIO};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name =
            arena_format(&table->arena, "%s%s", table->columns.items[head].name, suffixes[i]);
        *table_add_column(table, name, kinds[i]) = (struct column){.name = name,
                                                                   .kind = kinds[i],
                                                                   .label = suffixes[i],
                                                                   .follows = head + 1,
                                                                   .leads = true};
    }
    return &table->columns.items[table->columns.count - COUNT_OF(suffixes)];
}

void changes_add_cells(struct table *table, enum value_type type, const struct verdict *verdict)
{
    struct value change = measures_change_like(type, verdict->now - verdict->base);
    change.item = verdict_is_significant(verdict);
    table_add(table, measures_value_like(type, verdict->base));
    table_add(table, change);
    table_add(table, measures_value_like(VALUE_FIGURE,
                                         verdict->base != 0 ? verdict->now / verdict->base : NAN));
}

struct value changes_significant(const struct verdict *verdict)
{
    if (isnan(verdict->now - verdict->base) || isnan(verdict->margin))
        return value_text(NULL);
    return value_number(VALUE_BOOLEAN, verdict_is_significant(verdict));
}

static void prepare(struct job *job, const struct table *table)
{
    const struct measures *measures = job->measures;
    size_t runs = job->lineup->count;
    job->significance =
        significance_create(job->comparison->sides, measures, job->comparison->runs.items);
    job->measure_of = NEW_ARRAY(size_t, job->width);
    job->nothing = NEW_ARRAY(double, runs * measures->count);
    job->numbers = NEW_ARRAY(double, runs * measures->count);
    job->verdicts = NEW_ARRAY(struct verdict, measures->count);
    for (size_t column = 0; column < job->width; column++) {
        job->measure_of[column] = NO_COLUMN;
        for (size_t i = 0; i < measures->count; i++)
            if (measures->columns[i] == column ||
                measures->columns[i] + 1 == table->columns.items[column].follows)
                job->measure_of[column] = i;
    }
    for (size_t run = 0; run < runs; run++) {
        double *nothing = &job->nothing[run * measures->count];
        for (size_t i = 0; i < measures->plain; i++)
            nothing[i] = job->comparison->runs.items[run]->metrics.items[i / 2].is_known ? 0 : NAN;
        measures_derive(measures, nothing);
    }
}

// Text has the main column in full. Of the others that it would show it keeps the change alone.
static void add_columns(const struct job *job, const struct query *query, struct table *table)
{
    const struct measures *measures = job->measures;
    bool is_listing = table_column(table, "text") != NO_COLUMN;
    for (size_t head = 0; head < job->width; head++) {
        size_t measure = job->measure_of[head];
        if (measure == NO_COLUMN) {
            struct column *count = &table->columns.items[head];
            count->worth = count->expendable ? WORTH_LITTLE : WORTH_MOST;
            count->expendable |= count->kind == COLUMN_COUNT;
            continue;
        }
        struct column *added = changes_add_columns(table, head),
                      *column = &table->columns.items[head];
        bool is_main = head == measures->columns[measures->main];
        added[0].optional = added[2].optional = !is_main;
        added[0].expendable = added[2].expendable = true;
        added[0].worth = WORTH_SOME;
        added[2].worth = WORTH_MORE;
        added[0].optional |= query->with_stats;
        bool is_input = measure < measures->plain && measures->chosen >= measures->plain;
        added[1].optional =
            !is_main && (column->optional || column->follows || is_listing || is_input);
        added[1].expendable = !is_main;
        column->optional |= !is_main && !column->follows;
        column->expendable = !is_main && (column->expendable || column->follows);
    }
    table_add_column(table, "significant", COLUMN_COUNT)->optional = true;
    table_add_column(table, "", COLUMN_COUNT)->internal = true;
    size_t module = table_column(table, "module");
    if (module != NO_COLUMN && table_column(table, "function") != NO_COLUMN)
        table->columns.items[module].expendable = true;
}

// Shares in text are of the mean of the runs that know the metric.
static void average_wholes(const struct job *job, struct table *table)
{
    const struct measures *measures = job->measures;
    for (size_t i = 0; i < measures->plain; i++) {
        uint64_t sum = 0, runs = 0;
        for (size_t run = 0; run < job->comparison->sides.current; run++) {
            sum += job->lineup->tables[run].columns.items[measures->columns[i]].whole;
            runs += !isnan(job->nothing[run * measures->count + i]);
        }
        table->columns.items[measures->columns[i]].whole = runs ? sum / runs : 0;
    }
}

static void read_column(const struct job *job, uint32_t entry, size_t column, size_t measure)
{
    for (size_t run = 0, at = measure; run < job->lineup->count;
         run++, at += job->measures->count) {
        const struct value *cell = lineup_cell(job->lineup, entry, run, column);
        job->numbers[at] = cell ? value_as_number(cell) : job->nothing[at];
    }
}

static struct verdict judge_column(const struct job *job, uint32_t entry, size_t column,
                                   size_t measure)
{
    if (column == job->measures->columns[measure])
        return job->verdicts[measure];
    read_column(job, entry, column, measure);
    return significance_untested(job->comparison->sides, &job->numbers[measure],
                                 job->measures->count);
}

// Times and samples are averaged though they are no metrics. The rest tell what the code is like.
static struct value describe(const struct job *job, uint32_t entry, const struct table *table,
                             size_t column)
{
    const struct lineup *lineup = job->lineup;
    struct value value =
        *lineup_cell(lineup, entry, lineup->entries.items[entry].model.run, column);
    const char *name = table->columns.items[column].name;
    value.item = 0;
    if (table->columns.items[column].kind != COLUMN_COUNT || value.type == VALUE_NULL ||
        (value.type != VALUE_TIME && strcmp(name, "block") != 0 && strcmp(name, "samples") != 0))
        return value;
    size_t runs = job->comparison->sides.current;
    double sum = 0;
    for (size_t run = 0; run < runs; run++) {
        const struct value *cell = lineup_cell(lineup, entry, run, column);
        sum += cell && cell->type != VALUE_NULL ? value_as_number(cell) : 0;
    }
    return measures_value_like(value.type, sum / (double)runs);
}

static void add_row(const struct job *job, uint32_t entry, struct table *table)
{
    const struct measures *measures = job->measures;
    for (size_t i = 0; i < measures->count; i++)
        read_column(job, entry, measures->columns[i], i);
    significance_judge(&job->significance, job->numbers, job->verdicts);
    size_t start = table->cells.count;
    for (size_t column = 0; column < job->width; column++)
        table_add(table, describe(job, entry, table, column));
    for (size_t column = 0; column < job->width; column++) {
        size_t measure = job->measure_of[column];
        if (measure == NO_COLUMN)
            continue;
        struct verdict verdict = judge_column(job, entry, column, measure);
        table->cells.items[start + column] = measures_value(measures, measure, verdict.now);
        changes_add_cells(table, measures_type(measures, measure), &verdict);
    }
    const struct verdict *self = &job->verdicts[measures->chosen], *total = self + 1,
                         *main = &job->verdicts[measures->main];
    table_add(table, changes_significant(verdict_is_significant(self) ? self : total));
    // How notable it is: first by a significant change, and then, below 1, by its weight.
    const struct verdict *weight =
        measures->main < measures->plain ? main : &job->verdicts[measures->main % 2];
    table_add(table, value_real(verdict_is_significant(main)
                                    ? 1 + fabs(main->now - main->base)
                                    : log1p(fmax(fmax(weight->now, weight->base), 0)) / 1000));
}

// A node is as notable as the most notable below it, so that the way there is shown.
static void pass_up(struct table *table, size_t column)
{
    size_t count = table_rows(table);
    SCOPED_FREE double *below = NEW_ARRAY(double, count + 2); // by depth
    for (size_t row = count; row--;) {
        size_t depth = table_cell(table, row, table->depth_column)->integer;
        double *own = &table->cells.items[row * table->columns.count + column].share;
        *own = fmax(*own, below[depth + 1]);
        below[depth + 1] = 0;
        below[depth] = fmax(below[depth], *own);
    }
}

// People get the greatest changes, and programs the view's own order.
static void put_in_order(const struct query *query, struct table *table)
{
    size_t change = table->columns.count - 1;
    if (table->depth_column != NO_COLUMN)
        pass_up(table, change);
    if (table->sorted_column != NO_COLUMN)
        table_sort(table, query->for_people ? change : table->sorted_column);
    if (query->for_people && table->weight_column != NO_COLUMN)
        table->weight_column = change;
}

void changes_add_rows(const struct comparison *comparison, const struct lineup *lineup,
                      const struct measures *measures, const struct query *query,
                      struct table *table)
{
    SCOPED(job) job = {comparison, lineup, measures, .width = table->columns.count};
    prepare(&job, table);
    add_columns(&job, query, table);
    average_wholes(&job, table);
    const struct table *first = &lineup->tables[0];
    size_t notes = 0;
    VECTOR_RESERVE(&table->cells, lineup->entries.count * table->columns.count);
    for (uint32_t entry = 0; (entry = lineup_next(lineup, entry));) {
        uint32_t row = lineup->rows.items[entry * lineup->count];
        for (;
             notes < first->notes.count && first->notes.items[notes].row <= (row == NONE ? 0 : row);
             notes++) {
            struct note *note = VECTOR_ADD(&table->notes);
            *note = first->notes.items[notes];
            note->row = table_rows(table);
        }
        add_row(&job, entry, table);
    }
    put_in_order(query, table);
}
