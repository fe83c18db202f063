#include <sys/param.h>

#include "base/text.h"
#include "views/listing.h"
#include "views/subject.h"

enum {
    TAB_WIDTH = 8,
    CONTEXT_LINES = 2,
    MAX_GAP = 24, // lines without samples that are still shown
};

struct hot_line {
    struct source_line source;
    uint32_t function, key;
};

struct hot_lines {
    VECTOR(struct hot_line) list; // by function, file and line
    struct weights sums;          // by key
};

static void hot_lines_drop(struct hot_lines *lines)
{
    VECTOR_FREE(&lines->list);
    weights_drop(&lines->sums);
}

static int compare_files(const struct hot_line *a, const struct hot_line *b)
{
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : strcmp(a->source.file, b->source.file);
}

static int by_place(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    int order = compare_files(a, b);
    return order ? order : COMPARE(a->source.line, b->source.line);
}

static struct hot_lines find_hot_lines(const struct profile *profile, const bool *chosen)
{
    SCOPED_FREE uint32_t *keys = calltree_line_keys(profile);
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    struct hot_lines lines = {.sums = calltree_sum(&tree, NULL, profile->sites.count)};
    for (uint32_t key = 0; key < profile->sites.count; key++) {
        const struct site *site = &profile->sites.items[key];
        if (keys[key] == key && chosen[site->function] && site->source.file)
            *VECTOR_ADD(&lines.list) = (struct hot_line){site->source, site->function, key};
    }
    VECTOR_SORT(&lines.list, by_place);
    return lines;
}

// Without a run, every line that has code counts as hot. Inlined code stands at its call.
static void add_lines_with_code(const struct view_context *context, const struct listing *listing,
                                void *argument)
{
    (void)context;
    struct hot_lines *lines = argument;
    struct binary *binary = listing->structure->binary;
    VECTOR_EACH(operation, &listing->flow->operations) {
        const struct inlined_call *call = binary_inlined_call(binary, operation->address);
        while (call && call->outer)
            call = call->outer;
        struct source_line source =
            call ? binary_call_line(binary, call) : binary_line(binary, operation->address);
        if (source.file && source.line)
            *VECTOR_ADD(&lines->list) = (struct hot_line){source, listing->function, NONE};
    }
}

static struct error *find_lines(const struct view_context *context, struct hot_lines *lines)
{
    if (!context->profile->is_inspection) {
        SCOPED_FREE bool *chosen = NEW_ARRAY(bool, context->profile->functions.count);
        TRY(subject_find(context, chosen));
        *lines = find_hot_lines(context->profile, chosen);
        return NULL;
    }
    TRY(listing_each(context, add_lines_with_code, lines));
    VECTOR_SORT(&lines->list, by_place);
    size_t kept = 0;
    VECTOR_EACH(line, &lines->list)
        if (!kept || by_place(line, &lines->list.items[kept - 1]))
            lines->list.items[kept++] = *line;
    lines->list.count = kept;
    return NULL;
}

static const char *expand_tabs(struct arena *arena, const char *line)
{
    SCOPED(text) expanded = {0};
    for (; *line; line++) {
        if (*line == '\t')
            text_repeat(&expanded, ' ', TAB_WIDTH - expanded.length % TAB_WIDTH);
        else
            text_add_char(&expanded, *line);
    }
    return arena_string(arena, text_string(&expanded));
}

static struct source_file read_source(const struct view_context *context,
                                      const struct hot_line *hot)
{
    struct table *table = context->table;
    const struct profile *profile = context->profile;
    const struct module *module =
        &profile->modules.items[profile->functions.items[hot->function].module];
    struct source_file file =
        source_file_read(source_file_locate(profile, module, hot->source.file,
                                            &context->query->sources, &table->arena),
                         &table->arena);
    if (!file.place.path)
        *VECTOR_ADD(&table->warnings) = arena_format(
            &table->arena,
            "cannot read %s; say where it is with --source-map OLD=NEW or --source-dir DIR",
            hot->source.file);
    else if (file.place.is_newer)
        *VECTOR_ADD(&table->warnings) =
            arena_format(&table->arena, "%s is newer than %s, so its lines may have moved",
                         file.place.path, module->name);
    return file;
}

static void add_line(const struct view_context *context, const struct source_file *file,
                     struct hot_line line, const struct weights *sums)
{
    struct table *table = context->table;
    const char *text =
        line.source.line <= file->lines.count ? file->lines.items[line.source.line - 1] : NULL;
    view_add_source_cells(table, line.source);
    table_add(
        table,
        value_text(text && context->query->for_people ? expand_tabs(&table->arena, text) : text));
    view_add_function_cells(context, line.function);
    SCOPED(weights) none = weights_create(sums->metric_count, 1);
    view_add_metric_cells(table, line.key == NONE ? &none : sums, line.key == NONE ? 0 : line.key);
}

// From the function's first line to just past its last hot one.
static void add_file(const struct view_context *context, const struct hot_line *hot,
                     const struct hot_line *end, const struct weights *sums)
{
    SCOPED(source_file) file = read_source(context, hot);
    struct source_line start = context->profile->functions.items[hot->function].source;
    struct hot_line cold = {hot->source, hot->function, NONE};
    uint32_t next = hot->source.line - MIN(hot->source.line - 1, CONTEXT_LINES);
    if (start.file && strcmp(start.file, hot->source.file) == 0)
        next = MIN(next, start.line);
    for (; hot <= end; hot++) {
        uint32_t until = hot < end ? hot->source.line : next + CONTEXT_LINES;
        for (uint32_t line = next; line < until && line <= file.lines.count; line++) {
            cold.source.line = line;
            if (!context->query->for_people || until - next <= MAX_GAP ||
                line < next + CONTEXT_LINES || line >= until - CONTEXT_LINES)
                add_line(context, &file, cold, sums);
        }
        if (hot < end)
            add_line(context, &file, *hot, sums);
        next = until + 1;
    }
}

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED(hot_lines) lines = {0};
    TRY(find_lines(context, &lines));
    view_add_source_columns(table, true);
    table->columns.items[table->columns.count - 1].optional = false;
    table_add_column(table, "text", COLUMN_CODE);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 2].optional = true;
    table->columns.items[table->columns.count - 1].optional = true;
    view_add_metric_columns(context);

    SCOPED(text) legend = {0};
    for (size_t first = 0, end = 0; first < lines.list.count; first = end) {
        const struct hot_line *hot = lines.list.items;
        while (end < lines.list.count && compare_files(&hot[first], &hot[end]) == 0)
            end++;
        add_file(context, &hot[first], &hot[end], &lines.sums);
        text_format(&legend, "%s in %s. ", profile->functions.items[hot[first].function].name,
                    hot[first].source.file);
    }
    if (!lines.list.count)
        *VECTOR_ADD(&table->warnings) =
            "that function has no line information; compile it with -g, or see the view 'asm'";
    else
        table->legend = arena_format(
            &table->arena, "%s%s", legend.chars,
            table->has_metrics ? "Time can show on the line after the one that spent it (skid)."
                               : "");
    return NULL;
}

const struct view view_source = {"source", "the source of one --function, with its time",
                                 NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED, build};
