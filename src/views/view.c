#include "views/view.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/ranks.h"
#include "views/derived.h"
#include "views/identity.h"
#include "views/split.h"

const struct view *const views[] = {&view_summary,    &view_findings,  &view_functions,
                                    &view_modules,    &view_tree,      &view_callers,
                                    &view_lines,      &view_loops,     &view_blocks,
                                    &view_source,     &view_asm,       &view_flops,
                                    &view_threads,    &view_processes, &view_ranks,
                                    &view_marks,      &view_mpi,       &view_messages,
                                    &view_waits,      &view_clocks,    &view_omp,
                                    &view_efficiency, &view_locks,     &view_trace,
                                    &view_groups,     &view_scaling,   NULL};

const struct view *view_find(const char *name)
{
    const struct view *const *view = views;
    while (*view && strcmp((*view)->name, name) != 0)
        view++;
    return *view;
}

struct metric_columns view_add_metric_columns(const struct view_context *context)
{
    struct table *table = context->table;
    if (context->profile->is_inspection)
        return (struct metric_columns){NO_COLUMN, NO_COLUMN};
    size_t self = table->columns.count + 2 * (size_t)context->metric;
    for (uint32_t metric = 0; metric < context->profile->metrics.count; metric++) {
        uint64_t whole = profile_total(context->profile, metric);
        for (int total = 0; total <= 1; total++) {
            const char *name =
                arena_format(&table->arena, "%s.%s", context->profile->metrics.items[metric].name,
                             total ? "total" : "self");
            struct column *column = table_add_column(table, name, COLUMN_METRIC);
            column->whole = whole;
            // People want a glance at what they asked `record` for.
            column->expendable =
                total && metric > METRIC_KERNEL && !context->query->metric && !context->series;
            column->optional = metric != context->metric && !column->expendable;
        }
    }
    return (struct metric_columns){self, self + 1};
}

struct value view_metric_value(const struct metric *metric, uint64_t weight)
{
    return value_number(!metric->is_known ? VALUE_NULL
                        : metric->is_time ? VALUE_TIME
                                          : VALUE_INTEGER,
                        weight);
}

struct value view_rank_value(uint32_t rank)
{
    return value_number(rank == NONE ? VALUE_NULL : VALUE_INTEGER, rank == NONE ? 0 : rank);
}

void view_add_metric_cells(struct table *table, const struct weights *weights, size_t place)
{
    for (size_t i = 0; table->metrics && i < weights->metric_count; i++) {
        size_t at = place * weights->metric_count + i;
        table_add(table, view_metric_value(&table->metrics[i], weights->self[at]));
        if (!i && table->notes_places)
            table->cells.items[table->cells.count - 1].item = (uint32_t)place + 1;
        table_add(table, view_metric_value(&table->metrics[i], weights->total[at]));
    }
}

void view_offer_spreads(const struct view_context *context, const struct calltree *tree,
                        const uint32_t *groups, size_t group_count)
{
    struct series *series = context->series;
    if (!series || !series->wants_spreads || series->is_part)
        return;
    SCOPED(members) members = members_find(context->profile, ranks_count(context->profile) > 1);
    series->spreads = spread_over(context->profile, &members, tree, groups, group_count);
    context->table->notes_places = true;
}

void view_add_function_columns(struct table *table)
{
    if (table->has_architectures)
        table_add_column(table, "architecture", COLUMN_RIGID);
    table_add_column(table, "function", COLUMN_FUNCTION);
    table_add_column(table, "module", COLUMN_PLAIN);
}

void view_add_labelled_cells(const struct view_context *context, uint32_t function,
                             const char *label)
{
    uint32_t module = context->profile->functions.items[function].module;
    if (context->table->has_architectures)
        table_add(context->table,
                  value_text(profile_module_architecture(context->profile, module)));
    table_add(context->table, (struct value){VALUE_TEXT, function + 1, .text = label});
    table_add(context->table, value_text(profile_module_name(context->profile, module)));
}

void view_add_function_cells(const struct view_context *context, uint32_t function)
{
    view_add_labelled_cells(context, function, context->profile->functions.items[function].name);
}

void view_add_qualifier_column(struct table *table)
{
    table_add_column(table, "qualifier", COLUMN_PATH)->sparse = true;
}

void view_add_qualifier_cell(const struct view_context *context, uint32_t function)
{
    table_add(context->table, value_text(context->profile->functions.items[function].qualifier));
}

void view_add_source_columns(struct table *table, bool optional)
{
    table_add_column(table, "file", COLUMN_PATH)->optional = optional;
    table_add_column(table, "line", COLUMN_PLAIN)->optional = optional;
}

void view_add_source_cells(struct table *table, struct source_line source)
{
    table_add(table, value_text(source.file));
    table_add(table, value_if_known(VALUE_INTEGER, source.line));
}

void view_add_loop_source_cells(const struct view_context *context, uint32_t loop)
{
    struct table *table = context->table;
    view_add_source_cells(table, context->profile->loops.items[loop].source);
    table->cells.items[table->cells.count - 1].item = loop + 1;
}

static bool interests_people(const struct table *table, size_t column)
{
    if (!table->columns.items[column].sparse)
        return !table->columns.items[column].optional;
    for (size_t row = 0; row < table_rows(table); row++)
        if (table_cell(table, row, column)->type != VALUE_NULL)
            return true;
    return false;
}

void view_add_address_cell(struct table *table, uint64_t address)
{
    table_add(table, value_text(arena_format(&table->arena, "0x%" PRIx64, address)));
}

static void show_column(struct table *table, const struct query *query, size_t sorted_by,
                        size_t index)
{
    if (!query->for_people || interests_people(table, index) || index == sorted_by)
        *VECTOR_ADD(&table->shown) = index;
    else // a short heading needs the full one before it
        VECTOR_EACH(column, &table->columns)
            column->label = column->follows == index + 1 ? NULL : column->label;
}

static void show_family(struct table *table, const struct query *query, size_t sorted_by,
                        size_t head)
{
    // A metric's own change leads, before its statistics and theirs.
    const struct column *columns = table->columns.items;
    show_column(table, query, sorted_by, head);
    for (size_t i = head + 1; i < table->columns.count; i++)
        if (columns[i].follows == head + 1 && columns[i].leads)
            show_column(table, query, sorted_by, i);
    for (size_t i = head + 1; i < table->columns.count; i++) {
        if (columns[i].follows != head + 1 || columns[i].leads)
            continue;
        show_column(table, query, sorted_by, i);
        for (size_t j = i + 1; j < table->columns.count; j++)
            if (columns[j].follows == i + 1)
                show_column(table, query, sorted_by, j);
    }
}

static struct error *choose_columns(struct table *table, const struct query *query,
                                    size_t sorted_by)
{
    if (query->columns) {
        SCOPED_FREE char *list = string_copy(query->columns);
        for (char *rest = list, *name; (name = strsep(&rest, ","));) {
            name += strspn(name, " ");
            name[strcspn(name, " ")] = '\0';
            size_t column;
            TRY(table_find_column(table, name, &column));
            VECTOR_EACH(shown, &table->shown)
                if (*shown == column)
                    return error_usage("the column '%s' is named twice; name it once", name);
            *VECTOR_ADD(&table->shown) = column;
            table->columns.items[column].expendable = false;
            table->columns.items[column].label = NULL;
        }
        return NULL;
    }
    // People read the numbers first, and long names are best at the end of a line.
    for (int rank = 0; rank <= 2; rank++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *column = &table->columns.items[i];
            bool is_first = query->for_people && column->kind >= COLUMN_METRIC;
            if (!column->follows && !column->internal && rank == (is_first ? 0 : 2 - column->leads))
                show_family(table, query, sorted_by, i);
        }
    }
    return NULL;
}

static void warn_of_missing_code(const struct view *view, const struct view_context *context)
{
    bool needs_code = view == &view_loops || view == &view_blocks || view == &view_asm ||
                      view == &view_flops || context->query->with_asm;
    if (needs_code && context->profile->facts.imported)
        table_warn(context->table,
                   "instructions, blocks and loops need machine code, and an imported profile has "
                   "only names; see 'functions' or 'lines', or use 'sonde record'");
}

struct error *view_build(const struct view *view, const struct profile *profile,
                         const struct query *query, struct series *series, struct table *table)
{
    *table = table_create(view->name);
    table->has_architectures = profile->has_gpu_code;
    table->metrics = profile->is_inspection ? NULL : profile->metrics.items;
    struct view_context context = {
        .profile = profile, .query = query, .table = table, .series = series};
    SCOPED(derived) derived = {0};
    TRY(derived_prepare(&derived, profile, query->metric, &context.metric));
    VECTOR_EACH(warning, &profile->warnings)
        *VECTOR_ADD(&table->warnings) = *warning;
    warn_of_missing_code(view, &context);
    TRY(view->build(&context));
    derived_add_columns(&derived, &context);
    return NULL;
}

struct error *view_finish(const struct query *query, struct table *table)
{
    size_t sorted_by = NO_COLUMN;
    if (query->sort) {
        TRY(table_find_column(table, query->sort, &sorted_by));
        table_sort(table, sorted_by);
        table->columns.items[sorted_by].expendable = false;
        if (table->depth_column == NO_COLUMN)
            table->weight_column = NO_COLUMN;
    }
    if (query->limit)
        table_limit(table, query->limit);
    return choose_columns(table, query, sorted_by);
}

struct error *view_run(const struct view *view, const struct profile *profile,
                       const struct query *query, struct table *table)
{
    SCOPED(series) series = {0};
    bool splits = (query->by || query->with_stats) && !view->splits_itself;
    series.wants_spreads = query->with_stats && !query->by && profile->runs.count == 1;
    TRY(view_build(view, profile, query, splits ? &series : NULL, table));
    TRY(split_excuse_list(view, profile, query, table));
    if (splits) {
        SCOPED_FREE uint64_t *keys = identity_in_profile(table);
        TRY(split_table(view, profile, query, &series, table, keys, NULL));
    }
    arena_adopt(&table->arena, &series.open.arena);
    return view_finish(query, table);
}

void series_drop(struct series *series)
{
    free(series->subject);
    free(series->spreads);
    open_modules_drop(&series->open);
}
