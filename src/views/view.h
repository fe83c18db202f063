// A view is a function from a profile and a query to a table.
#pragma once

#include "profile/calltree.h"
#include "profile/naming.h"
#include "profile/open_modules.h"
#include "profile/source_file.h"
#include "profile/spread.h"
#include "views/table.h"

enum split {
    SPLIT_NONE,
    SPLIT_THREAD,
    SPLIT_PROCESS,
    SPLIT_RANK,
    SPLITS
};

enum block_kind {
    BLOCK_RELAXED,  // one entry, and any number of exits
    BLOCK_STRICT,   // one entry and one exit
    BLOCK_STRICTER, // nor a call but at the end
    BLOCK_KINDS
};

// As a query has them.
extern const char *const block_kind_names[BLOCK_KINDS], *const syntax_names[SYNTAX_INTEL + 1];

// NULL strings ask for the default.
struct query {
    const char *metric, *sort, *function;
    const char *columns; // separated by commas
    size_t limit;        // 0 for all rows
    const char *blocks, *syntax;
    enum split by;
    bool bottom_up, with_asm, no_inline, with_stats;
    bool for_people; // fewer columns, and direct recursion as one row
};

// What is kept while a view is built for one run of a comparison, or for a profile and its parts.
struct series {
    bool *subject; // by function; if NULL, the first view that needs one sets it
    struct open_modules open;
    bool is_baseline;
    bool is_part; // so only the numbers of the rows that have weight are wanted
    bool wants_spreads;
    // For --stats, if the view can tell it at once: by the `item` of a row's first metric, less 1.
    struct spread *spreads;
};

struct view_context {
    const struct profile *profile;
    const struct query *query;
    uint32_t metric; // the one to sort by
    struct table *table;
    struct series *series; // NULL for a plain report
};

struct view {
    const char *name, *description;
    unsigned naming; // bits of `enum naming`
    // Adds the columns and the rows, in their default order.
    struct error *(*build)(const struct view_context *context);
    bool splits_itself; // it has no metric columns, and `build` serves --by rank and --stats
};

extern const struct view view_summary, view_functions, view_modules, view_tree, view_callers,
    view_lines, view_threads, view_processes, view_marks, view_loops, view_blocks, view_flops,
    view_asm, view_source, view_omp, view_locks, view_efficiency, view_trace, view_ranks, view_mpi,
    view_messages, view_waits, view_clocks, view_groups, view_scaling, view_findings;
// Ends with NULL.
extern const struct view *const views[];

// NULL if there is none of that name.
const struct view *view_find(const char *name);
// Fills `table`, which the caller drops whatever the result. The profile must have been named as
// the view asks, and must outlive the table.
struct error *view_run(const struct view *view, const struct profile *profile,
                       const struct query *query, struct table *table);
// Its first step, which knows nothing of --by and --stats. `series` may be NULL.
struct error *view_build(const struct view *view, const struct profile *profile,
                         const struct query *query, struct series *series, struct table *table);
// Its last: the order, the limit and the columns that the query asks for.
struct error *view_finish(const struct query *query, struct table *table);
void series_drop(struct series *series);

// For the views themselves.

static inline bool view_is_part(const struct view_context *context)
{
    return context->series && context->series->is_part;
}

struct metric_columns {
    size_t self, total; // of the query's metric
};

// Adds M.self and M.total for each metric. An inspection has none, and gives NO_COLUMN.
struct metric_columns view_add_metric_columns(const struct view_context *context);
struct value view_metric_value(const struct metric *metric, uint64_t weight);
// What the column `kind` of a tree calls it.
const char *view_kind_of(const struct profile *profile, const struct site *site);
// Null for NONE.
struct value view_rank_value(uint32_t rank);
void view_add_metric_cells(struct table *table, const struct weights *weights, size_t place);
// Call it before the rows are added, with what `calltree_sum` got for them.
void view_offer_spreads(const struct view_context *context, const struct calltree *tree,
                        const uint32_t *groups, size_t group_count);
// Adds the columns `function` and `module`, and then their cells.
void view_add_function_columns(struct table *table);
void view_add_function_cells(const struct view_context *context, uint32_t function);
// The same with another text than its name.
void view_add_labelled_cells(const struct view_context *context, uint32_t function,
                             const char *label);
// The same for `qualifier`, which comes last.
void view_add_qualifier_column(struct table *table);
void view_add_qualifier_cell(const struct view_context *context, uint32_t function);
// The same for `file` and `line`.
void view_add_source_columns(struct table *table, bool optional);
void view_add_source_cells(struct table *table, struct source_line source);
void view_add_loop_source_cells(const struct view_context *context, uint32_t loop);
void view_add_address_cell(struct table *table, uint64_t address);
// Warns that there is no OpenMP construct to show, and why.
void view_explain_missing_constructs(const struct view_context *context);
// The same for MPI calls, and for ranks.
void view_explain_missing_calls(const struct view_context *context);
void view_warn_of_unrecorded_ranks(const struct view_context *context);
void view_explain_missing_ranks(const struct view_context *context);
void view_warn_of_filtered_constructs(const struct view_context *context);
