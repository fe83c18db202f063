// Callers and callees, and the call tree. Their values are "attributed": the inclusive weight of a
// callee where that caller called it, and a function's exclusive weight in its own row.
#include <sys/param.h>

#include "compat/gprofng/code_rows.h"
#include "compat/gprofng/layout.h"
#include "compat/gprofng/printing.h"

struct neighbours {
    struct row_list callers, callees;
    uint32_t own;
};

struct graph {
    struct sheet functions, calls;
    struct neighbours *each; // by row of the first sheet; they are rows of the second
};

static void graph_drop(struct graph *graph)
{
    for (size_t i = 0; graph->each && i < graph->functions.rows.count; i++) {
        row_list_drop(&graph->each[i].callers);
        row_list_drop(&graph->each[i].callees);
    }
    free(graph->each);
    sheet_drop(&graph->functions);
    sheet_drop(&graph->calls);
}

enum relation {
    CALLER,
    SELF,
    CALLEE
};

// The row that stands for `other` in the panel of `subject`.
static uint32_t find_row(struct graph *graph, uint32_t subject, enum relation relation,
                         uint32_t other)
{
    size_t known = graph->calls.rows.count;
    uint32_t index = sheet_row(&graph->calls, subject, (uint64_t)other << 2 | relation);
    if (index < known)
        return index;
    struct row *row = &graph->calls.rows.items[index], like = graph->functions.rows.items[other];
    like.weights = row->weights;
    *row = like;
    struct neighbours *neighbours = &graph->each[subject];
    if (relation != SELF)
        *VECTOR_ADD(relation == CALLER ? &neighbours->callers.each : &neighbours->callees.each) =
            index;
    return index;
}

static void add_experiment_calls(struct graph *graph, struct opened *opened)
{
    size_t function_count = opened->shown->functions.count;
    SCOPED(calltree) tree = calltree_by_function(opened->shown);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, function_count);
    SCOPED_FREE uint32_t *rows = NEW_ARRAY(uint32_t, function_count);
    for (uint32_t i = 0; i < function_count; i++) {
        rows[i] = weights_any(&sums, i)
                      ? sheet_function_row(&graph->functions, CODE_GROUP, opened, i)
                      : NONE;
        if (rows[i] != NONE)
            sheet_add(&graph->calls, graph->each[rows[i]].own, opened,
                      &(struct weights){sums.metric_count, sums.self, sums.self}, i);
    }
    SCOPED(map) pairs = {0};
    SCOPED_FREE uint32_t *groups = NEW_ARRAY(uint32_t, tree.calls.count);
    SCOPED(row_list) firsts = {0}; // a call of each group
    for (uint32_t i = 1; i < tree.calls.count; i++) {
        const struct call *call = &tree.calls.items[i];
        groups[i] = map_intern(&pairs, call->key, tree.calls.items[call->parent].key,
                               (uint32_t)firsts.each.count);
        if (groups[i] == firsts.each.count)
            *VECTOR_ADD(&firsts.each) = i;
    }
    SCOPED(weights) edges = calltree_sum(&tree, groups, firsts.each.count);
    for (size_t i = 0; i < firsts.each.count; i++) {
        const struct call *call = &tree.calls.items[firsts.each.items[i]];
        uint32_t caller = call->parent ? rows[tree.calls.items[call->parent].key] : ROW_TOTAL;
        uint32_t callee = rows[call->key];
        if (!weights_any(&edges, i) || caller == NONE || callee == NONE)
            continue;
        sheet_add(&graph->calls, find_row(graph, callee, CALLER, caller), opened, &edges, i);
        sheet_add(&graph->calls, find_row(graph, caller, CALLEE, callee), opened, &edges, i);
    }
}

static struct error *build_graph(struct graph *graph, struct study *study)
{
    TRY(sheet_open(&graph->functions, study, SHEET_OF_FUNCTIONS));
    TRY(sheet_open(&graph->calls, study, SHEET_OF_CALLS));
    code_rows_add_functions(&graph->functions);
    graph->each = NEW_ARRAY(struct neighbours, graph->functions.rows.count);
    for (uint32_t row = ROW_TOTAL + 1; row < graph->functions.rows.count; row++)
        graph->each[row].own = find_row(graph, row, SELF, row);
    VECTOR_EACH(opened, &study->experiments)
        add_experiment_calls(graph, opened);
    return NULL;
}

static void print_rows(const struct layout *layout, struct row_list *rows)
{
    sheet_sort(layout->sheet, rows);
    VECTOR_EACH(row, &rows->each)
        layout_print_row(layout, *row, ' ', layout->sheet->rows.items[*row].label);
}

struct error *show_all_calls(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(graph) graph = {0};
    TRY(build_graph(&graph, study));
    SCOPED(layout) layout = layout_create(&graph.calls, NULL, 0, false);
    study_print(study, "%s", printing_title(&graph.functions, "Functions"));
    study_print(study, "%s", printing_title(&graph.calls, "Callers and callees"));
    study_skip_line(study);
    SCOPED(row_list) subjects = sheet_list(&graph.functions);
    VECTOR_EACH(subject, &subjects.each) {
        struct neighbours *neighbours = &graph.each[*subject];
        layout_print_heading(&layout);
        print_rows(&layout, &neighbours->callers);
        layout_print_row(&layout, neighbours->own, '*',
                         graph.calls.rows.items[neighbours->own].label);
        print_rows(&layout, &neighbours->callees);
        study_skip_line(study);
    }
    return NULL;
}

static void print_part(const struct layout *layout, const char *title, struct row_list *rows)
{
    SCOPED_FREE char *heading = string_format("%s%s", rows->each.count ? "" : "No ", title);
    layout_print_rule(layout, heading);
    print_rows(layout, rows);
    study_skip_line(layout->sheet->study);
}

struct error *show_calls(struct study *study, struct operands operands)
{
    SCOPED(graph) graph = {0};
    TRY(build_graph(&graph, study));
    uint32_t subject;
    TRY(code_rows_find(&graph.functions, operands, &subject));
    SCOPED(layout) layout = layout_create(&graph.calls, NULL, 0, false);
    study_print(study, "%s", printing_title(&graph.calls, "Callers and callees"));
    study_skip_line(study);
    layout_print_heading(&layout);
    struct neighbours *neighbours = &graph.each[subject];
    print_part(&layout, "Callers", &neighbours->callers);
    print_part(&layout, "Stack Fragment", &(struct row_list){{&neighbours->own, 1}});
    print_part(&layout, "Callees", &neighbours->callees);
    return NULL;
}

// The children of each row of a sheet.
struct family {
    VECTOR(struct row_list) children;
};

static void family_drop(struct family *family)
{
    VECTOR_EACH(rows, &family->children)
        row_list_drop(rows);
    VECTOR_FREE(&family->children);
}

static void add_tree(struct sheet *sheet, struct family *family, struct opened *opened)
{
    SCOPED(calltree) tree = calltree_by_function(opened->shown);
    SCOPED_FREE uint32_t *rows = NEW_ARRAY(uint32_t, tree.calls.count);
    for (uint32_t i = 1; i < tree.calls.count; i++) {
        const struct call *call = &tree.calls.items[i];
        uint32_t parent = rows[call->parent];
        rows[i] = parent != NONE && weights_any(&tree.weights, i)
                      ? sheet_function_row(sheet, parent, opened, call->key)
                      : NONE;
        if (rows[i] == family->children.count) {
            (void)VECTOR_ADD(&family->children);
            *VECTOR_ADD(&family->children.items[parent].each) = rows[i];
        }
        if (rows[i] != NONE)
            sheet_add(sheet, rows[i], opened, &tree.weights, i);
    }
}

struct branch {
    uint32_t row;
    size_t indent;
    bool is_last; // of its siblings
};

// The rows in pre-order, as far as the limit allows.
struct branches {
    VECTOR(struct branch) branches;
    struct row_list rows;
    size_t most_indent;
};

static void branches_drop(struct branches *outline)
{
    VECTOR_FREE(&outline->branches);
    row_list_drop(&outline->rows);
}

static struct branches find_outline(const struct sheet *sheet, struct family *family)
{
    struct branches outline = {0};
    SCOPED(branches) waiting = {0};
    *VECTOR_ADD(&waiting.branches) = (struct branch){ROW_TOTAL, 0, true};
    size_t limit = sheet->study->limit;
    while (waiting.branches.count && (!limit || outline.branches.count < limit)) {
        struct branch branch = waiting.branches.items[--waiting.branches.count];
        *VECTOR_ADD(&outline.branches) = branch;
        *VECTOR_ADD(&outline.rows.each) = branch.row;
        outline.most_indent = MAX(outline.most_indent, branch.indent);
        struct row_list *children = &family->children.items[branch.row];
        sheet_sort(sheet, children);
        for (size_t i = children->each.count; i--;)
            *VECTOR_ADD(&waiting.branches) =
                (struct branch){children->each.items[i], branch.indent + (branch.is_last ? 2 : 3),
                                i + 1 == children->each.count};
    }
    return outline;
}

struct error *show_call_tree(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(sheet) sheet = {0};
    TRY(sheet_open(&sheet, study, SHEET_OF_CALLS));
    SCOPED(family) family = {0};
    (void)VECTOR_ADD(&family.children);
    VECTOR_EACH(opened, &study->experiments)
        add_tree(&sheet, &family, opened);
    SCOPED(branches) outline = find_outline(&sheet, &family);
    SCOPED(layout) layout =
        layout_create(&sheet, &outline.rows, outline.most_indent + strlen("+-"), false);
    study_print(study, "Functions Call Tree. Metric: %s",
                metrics_title(&sheet.metrics, &sheet.metrics.sort));
    study_skip_line(study);
    layout_print_heading(&layout);
    SCOPED(text) label = {0};
    VECTOR_EACH(branch, &outline.branches) {
        text_truncate(&label, branch->indent);
        text_format(&label, "+-%s", sheet.rows.items[branch->row].label);
        layout_print_row(&layout, branch->row, ' ', label.chars);
        text_truncate(&label, branch->indent);
        text_add(&label, branch->is_last ? "  " : "|  ");
    }
    return NULL;
}
