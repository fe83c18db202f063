#include "import/folded_reader.h"

#include <math.h>
#include <sys/param.h>

enum {
    MAX_WEIGHT_LENGTH = 63,
    MAX_QUOTED = 40,
};

struct reader {
    struct imported *profile;
    struct folded_unit unit;
    uint32_t metric, thread;
    size_t line;
    size_t stacks, with_two_numbers, fractions;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static struct bytes trim_end(struct bytes text)
{
    while (text.size && is_blank(text.chars[text.size - 1]))
        text.size--;
    return text;
}

static struct bytes trim(struct bytes text)
{
    for (; text.size && is_blank(*text.chars); text.size--)
        text.chars++;
    return trim_end(text);
}

// Takes it off a text that does not end in a blank.
static struct bytes take_last_word(struct bytes *text)
{
    size_t end = text->size;
    while (text->size && !is_blank(text->chars[text->size - 1]))
        text->size--;
    return (struct bytes){text->chars + text->size, end - text->size};
}

// A long double holds each whole number that a weight may be. Scripts in awk write exponents.
static bool read_number(struct bytes word, long double *number)
{
    char digits[MAX_WEIGHT_LENGTH + 1] = {0}, *end;
    if (!word.size || word.size > MAX_WEIGHT_LENGTH)
        return false;
    memcpy(digits, word.chars, word.size);
    *number = strtold(digits, &end);
    return end == digits + word.size && strspn(digits, "0123456789.eE+-") == word.size;
}

// The marks are those of the FlameGraph scripts and of async-profiler.
static struct record_named_frame read_frame(struct bytes name)
{
    static const struct {
        const char *mark;
        enum named_kind kind;
    } marks[] = {{"_[k]", NAMED_KERNEL},
                 {"_[i]", NAMED_INLINE},
                 {"_[j]", NAMED_JAVA},
                 {"_[0]", NAMED_JAVA},
                 {"_[1]", NAMED_JAVA}};
    size_t length = strlen(marks[0].mark);
    for (size_t i = 0;
         name.size > length && name.chars[name.size - 1] == ']' && i < COUNT_OF(marks); i++)
        if (memcmp(name.chars + name.size - length, marks[i].mark, length) == 0)
            return (struct record_named_frame){.kind = marks[i].kind,
                                               .function = {name.chars, name.size - length}};
    return (struct record_named_frame){.function = name};
}

static uint32_t read_stack(struct imported *profile, struct bytes stack, bool *ends_in_kernel)
{
    uint32_t path = NONE;
    size_t at = 0;
    do {
        const char *end = memchr(stack.chars + at, ';', stack.size - at);
        struct bytes name = {stack.chars + at,
                             end ? (size_t)(end - stack.chars) - at : stack.size - at};
        struct record_named_frame frame = read_frame(name);
        path = imported_path(profile, path, imported_frame(profile, frame));
        *ends_in_kernel = frame.kind == NAMED_KERNEL;
        at += name.size + 1;
    } while (at < stack.size);
    return path;
}

static void add_stack(struct reader *reader, struct bytes stack, long double number)
{
    struct imported *profile = reader->profile;
    bool in_kernel, is_whole = number == floorl(number);
    struct imported_sum sum = {reader->thread, read_stack(profile, stack, &in_kernel),
                               reader->metric, (uint64_t)roundl(number * reader->unit.worth),
                               reader->unit.metric.has_samples ? (uint64_t)number : 0};
    reader->fractions += !is_whole;
    imported_add(profile, sum);
    if (sum.metric != SUM_CPU) {
        imported_add(profile, (struct imported_sum){sum.thread, sum.path, SUM_CPU, 0, sum.samples});
    } else if (in_kernel) {
        sum.metric = SUM_KERNEL;
        profile->metrics.items[SUM_KERNEL].is_known = true;
        imported_add(profile, sum);
    }
}

static struct error *read_line(struct reader *reader, struct bytes line)
{
    const char *file = reader->profile->name;
    struct bytes stack = trim_end(line);
    if (!stack.size)
        return NULL;
    if (memchr(line.chars, '\0', line.size))
        return error_failure(
            "%s:%zu: a NUL byte is no text; the file is damaged, so write it again", file,
            reader->line);
    struct bytes word = take_last_word(&stack);
    long double number;
    bool has_weight = stack.size && read_number(word, &number);
    if (*line.chars == '#' && (!has_weight || is_blank(line.chars[1])))
        return NULL;
    int quoted = (int)MIN(word.size, MAX_QUOTED);
    if (!has_weight)
        return error_failure("%s:%zu: the line ends in '%.*s', and not in a blank and a weight; "
                             "write 'root;caller;leaf 123'%s",
                             file, reader->line, quoted, word.chars + word.size - quoted,
                             reader->stacks ? ""
                                            : ", or convert the file to folded stacks or pprof");
    if (number < 0 || number * fmax(reader->unit.worth, 1) > IMPORTED_MAX_TOTAL)
        return error_failure(
            "%s:%zu: the weight %.*s is %s", file, reader->line, quoted, word.chars,
            number < 0 ? "negative; import each run by itself, and compare them with --baseline"
                       : "too large; check --unit");
    stack = trim(stack);
    add_stack(reader, stack, number);
    reader->stacks++;
    reader->with_two_numbers += read_number(take_last_word(&stack), &number) && stack.size;
    return NULL;
}

static void finish(const struct reader *reader)
{
    struct imported *profile = reader->profile;
    struct imported_metric *metrics = profile->metrics.items;
    // A part of a sample is no sample, so those numbers are something else.
    bool has_samples = reader->unit.metric.has_samples && !reader->fractions;
    metrics[reader->metric].has_samples = metrics[SUM_CPU].has_samples =
        metrics[SUM_KERNEL].has_samples = has_samples;
    if (reader->fractions && !reader->unit.metric.is_time)
        imported_warn(profile,
                      "%s has weights with fractions, which are rounded; if they are times, give "
                      "their --unit",
                      profile->name);
    if (reader->stacks > 1 && reader->with_two_numbers == reader->stacks)
        imported_warn(
            profile,
            "each line of %s ends in two numbers, and the first is taken as part of a name; if "
            "they are two runs, import each by itself, and compare them with --baseline",
            profile->name);
}

struct error *folded_read(struct imported *profile, struct cursor text, struct folded_unit unit)
{
    static const char order_mark[] = "\xef\xbb\xbf";
    struct reader reader = {profile, unit, imported_metric(profile, unit.metric),
                            imported_thread(profile, (struct imported_thread){0})};
    while (cursor_left(&text) && !profile->excess) {
        // Any line may have one, where files were joined.
        if (cursor_left(&text) >= strlen(order_mark) &&
            memcmp(text.at, order_mark, strlen(order_mark)) == 0)
            cursor_take(&text, strlen(order_mark));
        struct bytes line = {(const char *)text.at};
        while (line.size < cursor_left(&text) && text.at[line.size] != '\n' &&
               text.at[line.size] != '\r')
            line.size++;
        cursor_take(&text, line.size);
        if (cursor_byte(&text) == '\r' && cursor_left(&text) && *text.at == '\n')
            cursor_byte(&text);
        reader.line++;
        TRY(read_line(&reader, line));
    }
    finish(&reader);
    return NULL;
}
