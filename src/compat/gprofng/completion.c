#include "compat/gprofng/completion.h"

#include "compat/gprofng/code_rows.h"
#include "output/escape.h"
#include "output/shorten.h"

struct search {
    struct completion result;
    const char *start; // of the word
    size_t skipped;    // the bytes of that which the editor takes for earlier words
    struct map seen;
};

static void offer(struct search *search, const char *word)
{
    uint32_t fresh = (uint32_t)search->seen.count;
    if (!string_starts_with(word, search->start) ||
        map_intern_string(&search->seen, word, fresh) != fresh)
        return;
    SCOPED(text) printable = {0};
    escape_printable(&printable, word + search->skipped);
    *VECTOR_ADD(&search->result.words) =
        arena_string(&search->result.arena, text_string(&printable));
}

static void offer_functions(struct search *search, struct study *study)
{
    SCOPED(sheet) sheet = {0};
    struct error *error = sheet_open(&sheet, study, SHEET_OF_FUNCTIONS);
    if (!error)
        code_rows_add_functions(&sheet);
    error_destroy(error);
    VECTOR_EACH(row, &sheet.rows) {
        if (!row->opened)
            continue;
        const char *function = row->opened->shown->functions.items[row->function].name;
        SCOPED(text) name = {0};
        names_add_typed(&name, function);
        if (!string_starts_with(text_string(&name), search->start)) { // it may start with the type
            text_truncate(&name, 0);
            text_add(&name, function);
            shorten_drop_arguments(&name);
        }
        offer(search, text_string(&name));
    }
}

static void offer_operands(struct search *search, struct study *study, const struct order *order)
{
    char *rest = order->choices ? arena_string(&search->result.arena, order->choices) : NULL;
    for (const char *choice; (choice = strsep(&rest, " "));)
        offer(search, choice);
    if (order->takes == TAKES_SUBJECT)
        offer_functions(search, study);
    VECTOR_EACH(opened, &study->experiments) {
        if (order->run == drop_experiment)
            offer(search, opened->name);
        if (string_starts_with(order->name, "object_") && order->takes == TAKES_WORD)
            VECTOR_EACH(module, &opened->whole->modules)
                offer(search, module->name);
    }
    search->result.wants_files = !search->result.words.count &&
                                 (order->takes == TAKES_PATH || order->takes == TAKES_TWO_PATHS);
}

struct completion completion_find(struct study *study, const char *before, const char *start)
{
    struct search search = {.start = start};
    before += strspn(before, " \t");
    SCOPED_FREE char *name = string_format("%.*s", (int)strcspn(before, " \t"), before);
    const struct order *order = orders;
    if (*name) {
        struct error *error = orders_find(orders, name, &order);
        if (!error && order->takes == TAKES_SUBJECT) { // a function's name may be several words
            before += strlen(name);
            before += strspn(before, " \t\"");
            search.skipped = strlen(before);
            search.start = arena_format(&search.result.arena, "%s%s", before, start);
        }
        if (!error)
            offer_operands(&search, study, order);
        error_destroy(error);
    } else {
        for (; order->name; order++)
            offer(&search, order->name);
    }
    map_drop(&search.seen);
    return search.result;
}

void completion_drop(struct completion *completion)
{
    VECTOR_FREE(&completion->words);
    arena_deinit(&completion->arena);
}
