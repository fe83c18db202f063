#include "compat/gprofng/script.h"

#include "profile/source_file.h"

#define BLANKS " \t\r\n\f\v"

enum {
    MAX_NESTING = 32
};

struct word {
    const char *start, *end; // in the line
    const char *text;        // without its quotes
};

struct words {
    struct arena arena;
    VECTOR(struct word) each;
};

static void words_drop(struct words *words)
{
    arena_deinit(&words->arena);
    VECTOR_FREE(&words->each);
}

// A quote without a partner stands for itself.
static const char *find_word_end(const char *at)
{
    for (; *at && !strchr(BLANKS, *at); at++)
        if ((*at == '"' || *at == '\'') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
    return at;
}

// A word that starts with # begins a comment.
static struct words split(const char *line)
{
    struct words words = {0};
    for (const char *at = line; *(at += strspn(at, BLANKS)) && *at != '#';) {
        const char *end = find_word_end(at);
        size_t quote = (*at == '"' || *at == '\'') && strchr(at + 1, *at) == end - 1;
        const char *text = arena_copy(&words.arena, at + quote, (size_t)(end - at) - 2 * quote);
        *VECTOR_ADD(&words.each) = (struct word){at, end, text};
        at = end;
    }
    return words;
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static struct error *misuse(const struct order *order, const char *dash)
{
    return error_usage("%s%s is used wrongly; write: %s%s%s%s", dash, order->name, dash,
                       order->name, *order->usage ? " " : "", order->usage);
}

// One operand may be several words, as a C++ name, a path or a filter is.
static struct error *find_operands(const struct order *order, struct words *words,
                                   struct operands *operands)
{
    const struct word *first = words->each.items + 1;
    size_t count = words->each.count - 1;
    bool is_optional = order->takes == TAKES_ANY_NUMBER || order->takes == TAKES_ANY_WORD;
    if (order->takes == TAKES_NOTHING     ? count != 0
        : order->takes == TAKES_TWO_PATHS ? count != 2
                                          : !count && !is_optional)
        return misuse(order, "");
    if (order->takes == TAKES_TWO_PATHS ||
        (order->takes == TAKES_SUBJECT && count > 1 && is_number(first[count - 1].text)))
        operands->second = first[--count].text;
    if (count)
        operands->first = count == 1 ? first->text
                                     : arena_copy(&words->arena, first->start,
                                                  (size_t)(first[count - 1].end - first->start));
    return NULL;
}

struct error *script_run_line(struct study *study, const char *line)
{
    const char *start = line + strspn(line, BLANKS);
    if (*start == '#') {
        SCOPED(text) comment = {0};
        text_add_without_tabs(&comment, start);
        study_print(study, "%s", comment.chars);
    }
    SCOPED(words) words = split(line);
    if (!words.each.count)
        return NULL;
    const struct order *order;
    const char *name = words.each.items[0].text;
    TRY(orders_find(orders, name + (*name == '-'), &order));
    struct operands operands = {0};
    TRY(find_operands(order, &words, &operands));
    return order->run(study, operands);
}

// Stops at the first command that fails, whose error then has `name` and the line's number.
static struct error *run_text(struct study *study, const char *name, const struct text *bytes)
{
    SCOPED(words) memory = {0};
    SCOPED(source_file) file =
        source_file_split((const uint8_t *)text_string(bytes), bytes->length, &memory.arena);
    for (size_t i = 0; i < file.lines.count && !study->has_quit; i++) {
        struct error *cause = script_run_line(study, file.lines.items[i]);
        if (cause) {
            struct error *error =
                error_create(cause->kind, "%s:%zu: %s", name, i + 1, cause->message);
            error_destroy(cause);
            return error;
        }
    }
    return NULL;
}

struct error *run_script(struct study *study, struct operands operands)
{
    SCOPED(text) bytes = {0};
    uint64_t identity;
    TRY(study->hooks->read_script(operands.first, &bytes, &identity));
    VECTOR_EACH(outer, &study->scripts)
        if (*outer == identity)
            return error_usage("the script %s includes itself; take out that line", operands.first);
    if (study->scripts.count == MAX_NESTING)
        return error_usage("scripts include each other more than %d deep; join some", MAX_NESTING);
    *VECTOR_ADD(&study->scripts) = identity;
    struct error *error = run_text(study, operands.first, &bytes);
    study->scripts.count--;
    return error;
}

// Moves past the command and its operands.
static struct error *read_step(const struct order *table, char *const **at, struct step *step)
{
    const char *word = *(*at)++;
    TRY(orders_find(table, word + 1 + (word[1] == '-'), &step->order));
    enum operand_kind takes = step->order->takes;
    if (takes == TAKES_NOTHING ||
        (takes == TAKES_ANY_NUMBER && (!**at || !(is_number(**at) || !strcmp(**at, "all")))))
        return NULL;
    if (!**at || (takes == TAKES_TWO_PATHS && !(*at)[1]))
        return misuse(step->order, "-");
    step->operands.first = *(*at)++;
    if (takes == TAKES_TWO_PATHS ||
        (takes == TAKES_SUBJECT && **at && (is_number(**at) || !strcmp(**at, "-1"))))
        step->operands.second = *(*at)++;
    return NULL;
}

struct error *script_read_words(char *const *words, struct command_line *line)
{
    while (*words) {
        if (**words == '-')
            TRY(read_step(line->orders, &words, VECTOR_ADD(&line->steps)));
        else
            *VECTOR_ADD(&line->experiments) = *words++;
    }
    return NULL;
}

void command_line_drop(struct command_line *line)
{
    VECTOR_FREE(&line->steps);
    VECTOR_FREE(&line->experiments);
}
