#include <inttypes.h>
#include <sys/param.h>

#include "views/excerpts.h"
#include "views/listing.h"
#include "views/subject.h"

enum {
    CONTEXT_LINES = 2,
    MAX_GAP = 24,    // lines without samples that are still shown
    MAX_INDENT = 12, // of an instruction
};

// A line's samples, or one of its instructions.
struct entry {
    struct source_line source;
    uint32_t function;
    uint64_t address;        // 0 for the samples
    const char *instruction; // only with --asm
    struct weights weights;  // of one place, in the table's arena; zero for no time
};

struct page {
    VECTOR(struct entry) entries; // by function, file, line and address
    VECTOR(uint32_t) subjects;
    enum syntax syntax;
    struct excerpts excerpts;
};

static void page_drop(struct page *page)
{
    VECTOR_FREE(&page->entries);
    VECTOR_FREE(&page->subjects);
    excerpts_drop(&page->excerpts);
}

static int compare_files(const struct entry *a, const struct entry *b)
{
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : strcmp(a->source.file, b->source.file);
}

static int by_place(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = compare_files(a, b);
    order = order ? order : COMPARE(a->source.line, b->source.line);
    return order ? order : COMPARE(a->address, b->address);
}

static struct weights copy_place(struct arena *arena, const struct weights *weights, size_t place)
{
    size_t count = weights->metric_count;
    uint64_t *copy = arena_alloc(arena, 2 * count * sizeof *copy);
    memcpy(copy, &weights->self[place * count], count * sizeof *copy);
    memcpy(copy + count, &weights->total[place * count], count * sizeof *copy);
    return (struct weights){.metric_count = count, .self = copy, .total = copy + count};
}

static void find_samples(const struct view_context *context, const bool *chosen, struct page *page)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE uint32_t *keys = calltree_line_keys(profile);
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, profile->sites.count);
    for (uint32_t key = 0; key < profile->sites.count; key++) {
        const struct site *site = &profile->sites.items[key];
        if (keys[key] == key && chosen[site->function] && site->source.file)
            *VECTOR_ADD(&page->entries) =
                (struct entry){site->source, site->function,
                               .weights = copy_place(&context->table->arena, &sums, key)};
    }
}

// The subject that `call` inlines, or else that the listing is; NONE if it is no subject.
static uint32_t find_subject(const struct profile *profile, const struct page *page,
                             const struct listing *listing, const struct inlined_call *call)
{
    VECTOR_EACH(subject, &page->subjects) {
        const struct function *function = &profile->functions.items[*subject];
        if (call ? function->module == profile->functions.items[listing->function].module &&
                       strcmp(function->name, call->callee.function) == 0
                 : *subject == listing->function)
            return *subject;
    }
    return NONE;
}

// Code that is inlined into the subject stands at its call. False if it has no line of a subject's.
static bool place_entry(const struct view_context *context, const struct page *page,
                        const struct listing *listing, struct entry *entry)
{
    struct binary *binary = listing->structure->binary;
    entry->source = binary_line(binary, entry->address);
    const struct inlined_call *call =
        context->query->no_inline ? NULL : binary_inlined_call(binary, entry->address);
    for (; (entry->function = find_subject(context->profile, page, listing, call)) == NONE && call;
         call = call->outer)
        entry->source = binary_call_line(binary, call);
    return entry->function != NONE && entry->source.file && entry->source.line;
}

// Code that cannot be decoded still has its lines.
static void find_lines(const struct view_context *context, const struct listing *listing,
                       struct page *page)
{
    struct binary *binary = listing->structure->binary;
    struct piece piece = binary_piece(binary, listing->structure->entry);
    struct line_rows rows = line_table_rows(binary_units(binary), piece.start, piece.end);
    for (struct line_row row; line_table_previous(&rows, &row);) {
        struct entry entry = {.address = row.address};
        if (place_entry(context, page, listing, &entry))
            *VECTOR_ADD(&page->entries) = entry;
    }
}

static void find_instructions(const struct view_context *context, const struct listing *listing,
                              void *argument)
{
    struct page *page = argument;
    struct arena *arena = &context->table->arena;
    if (!listing->flow->operations.count && context->profile->is_inspection)
        find_lines(context, listing, page);
    for (size_t i = 0; i < listing->flow->operations.count; i++) {
        const struct operation *operation = &listing->flow->operations.items[i];
        struct entry entry = {.address = operation->address};
        if (listing_skips(context, listing, i, 1) || !place_entry(context, page, listing, &entry))
            continue;
        if (context->query->with_asm) {
            SCOPED(text) text = {0};
            disassembly_add(&text, listing->structure, operation, page->syntax);
            entry.instruction = arena_string(arena, text.chars);
            entry.weights = copy_place(arena, &listing->weights, i);
        }
        *VECTOR_ADD(&page->entries) = entry;
    }
}

static struct error *find_entries(const struct view_context *context, struct page *page)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE bool *chosen = NEW_ARRAY(bool, profile->functions.count);
    TRY(subject_find(context, chosen));
    for (uint32_t function = 0; function < profile->functions.count; function++)
        if (chosen[function])
            *VECTOR_ADD(&page->subjects) = function;
    if (!profile->is_inspection)
        find_samples(context, chosen, page);
    if (profile->is_inspection || context->query->with_asm)
        listing_each_of(context, chosen, find_instructions, page);
    VECTOR_SORT(&page->entries, by_place);
    return NULL;
}

static void add_row(const struct view_context *context, const struct entry *entry, const char *text)
{
    struct table *table = context->table;
    bool is_nested = entry->instruction && listing_has_notes(context);
    view_add_source_cells(table, is_nested ? (struct source_line){0} : entry->source);
    if (entry->instruction)
        view_add_address_cell(table, entry->address);
    else if (context->query->with_asm)
        table_add(table, value_text(NULL));
    table_add(table, value_text(text));
    view_add_function_cells(context, entry->function);
    SCOPED(weights) none = weights_create(context->profile->metrics.count, 1);
    view_add_metric_cells(table, entry->weights.self ? &entry->weights : &none, 0);
}

// Adds a line of the file that `entry` is in, and takes the entries that are on that line.
static const struct entry *add_line(const struct view_context *context,
                                    const struct source_file *file, uint32_t number,
                                    const struct entry *entry, const struct entry *end)
{
    struct table *table = context->table;
    struct entry line = {{end[-1].source.file, number}, end[-1].function};
    if (entry < end && entry->source.line == number && !entry->address) {
        line = *entry++;
        table->heat.whole += line.weights.total[context->metric];
    }
    const char *text = excerpts_line(context, file, number);
    add_row(context, &line, text);
    int indent = text ? (int)MIN(strspn(text, " "), MAX_INDENT) : 0;
    for (; entry < end && entry->source.line == number; entry++)
        if (entry->instruction)
            add_row(context, entry,
                    listing_has_notes(context)
                        ? arena_format(&table->arena, "%*s  %" PRIx64 ": %s", indent, "",
                                       entry->address, entry->instruction)
                        : entry->instruction);
    return entry;
}

// From the function's first line to just past its last with an entry.
static void add_file(const struct view_context *context, struct page *page,
                     const struct entry *entry, const struct entry *end)
{
    const struct source_file *file =
        excerpts_open(&page->excerpts, context, entry->function, entry->source.file);
    if (listing_has_notes(context))
        listing_add_heading(
            context, entry->function,
            context->table->has_architectures
                ? arena_format(&context->table->arena, "%s, for %s", entry->source.file,
                               profile_module_architecture(
                                   context->profile,
                                   context->profile->functions.items[entry->function].module))
                : entry->source.file);
    struct source_line start = context->profile->functions.items[entry->function].source;
    uint32_t next = entry->source.line - MIN(entry->source.line - 1, CONTEXT_LINES);
    if (start.file && strcmp(start.file, entry->source.file) == 0)
        next = MIN(next, start.line);
    for (;;) {
        uint32_t until = entry < end ? entry->source.line : next + CONTEXT_LINES;
        for (uint32_t line = next; line < until && line <= file->lines.count; line++) {
            if (!context->query->for_people || until - next <= MAX_GAP ||
                line < next + CONTEXT_LINES || line >= until - CONTEXT_LINES)
                add_line(context, file, line, end, end);
            else if (line == next + CONTEXT_LINES && listing_has_notes(context))
                table_add_note(context->table, NOTE_GAP);
        }
        if (entry == end)
            return;
        entry = add_line(context, file, until, entry, end);
        next = until + 1;
    }
}

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    SCOPED(page) page = {0};
    TRY(listing_pick_syntax(context, &page.syntax));
    TRY(find_entries(context, &page));
    view_add_source_columns(table, true);
    table->columns.items[table->columns.count - 1].sparse = true;
    if (context->query->with_asm) {
        struct column *address = table_add_column(table, "address", COLUMN_RIGID);
        address->optional = listing_has_notes(context);
    }
    struct metric_columns metric = listing_add_last_columns(context);
    if (table->metrics)
        table->columns.items[metric.self].expendable = true;

    const struct entry *entries = page.entries.items;
    for (size_t first = 0, end = 0; first < page.entries.count; first = end) {
        while (end < page.entries.count && compare_files(&entries[first], &entries[end]) == 0)
            end++;
        add_file(context, &page, &entries[first], &entries[end]);
    }
    if (!page.entries.count &&
        (page.subjects.count || (!context->series && context->profile->costs.count)))
        *VECTOR_ADD(&table->warnings) =
            context->profile->facts.imported
                ? "the imported file has no lines of that function; see the view 'callers'"
            : context->profile->has_gpu_code ? "that function has no line information; compile it "
                                               "with -g -lineinfo, or see the view 'asm'"
                                             : "that function has no line information; compile it "
                                               "with -g, or see the view 'asm'";
    else if (table->metrics)
        table->legend =
            LISTING_MARKS "Time can show on the line after the one that spent it (skid).";
    return NULL;
}

const struct view view_source = {"source", "the source of one --function, with its time",
                                 NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED, build};
