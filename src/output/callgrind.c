#include "output/callgrind.h"

#include <ctype.h>
#include <inttypes.h>

#include "output/escape.h"
#include "output/stacks.h"

#define UNKNOWN "???"
// It calls the outermost frames. Readers take the total of a function that has callers from those.
#define ROOT_NAME "<root>"

enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KINDS
};

// The cost of a line itself, or of its calls of one function.
struct entry {
    uint32_t function; // NONE for the root
    uint32_t line;     // the first site that is on it
    uint32_t callee;   // or NONE
    uint32_t place;    // in the weights
};

struct writer {
    FILE *stream;
    const struct profile *profile;
    VECTOR(uint32_t) metrics;
    VECTOR(struct entry) entries;
    VECTOR(uint64_t) weights; // [place * the profile's metrics + metric]
    struct map places, names[NAME_KINDS];
    const char **homes; // by function: its file, or NULL
};

static void add_entry(struct writer *writer, struct entry entry, const uint64_t *weights)
{
    size_t width = writer->profile->metrics.count;
    entry.place =
        map_intern(&writer->places, entry.line, entry.callee, (uint32_t)writer->entries.count);
    if (entry.place == writer->entries.count) {
        *VECTOR_ADD(&writer->entries) = entry;
        for (size_t i = 0; i < width; i++)
            (void)VECTOR_ADD(&writer->weights);
    }
    for (size_t i = 0; weights && i < width; i++)
        writer->weights.items[entry.place * width + i] += weights[i];
}

// A call of a function that is on the stack already costs nothing, so a sample counts once in each
// function's total.
static void collect(struct writer *writer, const struct calltree *tree)
{
    const struct profile *profile = writer->profile;
    const struct call *calls = tree->calls.items;
    size_t width = profile->metrics.count;
    SCOPED_FREE uint32_t *lines = calltree_line_keys(profile);
    SCOPED_FREE uint32_t *functions = NEW_ARRAY(uint32_t, tree->calls.count);
    functions[0] = NONE;
    for (size_t i = 1; i < tree->calls.count; i++)
        functions[i] = profile->sites.items[calls[i].key].function;
    SCOPED_FREE bool *is_outermost =
        calltree_find_outermost(tree, functions, profile->functions.count);
    for (uint32_t i = 1; i < tree->calls.count; i++) {
        if (!weights_any(&tree->weights, i))
            continue;
        uint32_t parent = calls[i].parent;
        const char **home = &writer->homes[functions[i]];
        *home = *home ? *home : profile->functions.items[functions[i]].source.file;
        *home = *home ? *home : profile->sites.items[calls[i].key].source.file;
        add_entry(writer,
                  (struct entry){functions[parent], parent ? lines[calls[parent].key] : NONE,
                                 functions[i]},
                  is_outermost[i] ? &tree->weights.total[i * width] : NULL);
        if (weights_any(&(struct weights){width, .total = tree->weights.self}, i))
            add_entry(writer, (struct entry){functions[i], lines[calls[i].key], NONE},
                      &tree->weights.self[i * width]);
    }
}

static int by_function_then_line(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = COMPARE(a->function, b->function);
    order = order ? order : COMPARE(a->line, b->line);
    return order ? order : COMPARE(b->callee, a->callee);
}

// Readers skip the blanks at its start.
static void put_text(FILE *stream, const char *text)
{
    SCOPED(text) printable = {0};
    text_add(&printable, *text == ' ' ? "\\x20" : "");
    escape_printable(&printable, text + (*text == ' '));
    fputs(printable.chars, stream);
}

// Each has a number, so that a name like "(1)" is not taken for one.
static void put_name(struct writer *writer, const char *key, enum name_kind kind, const char *name)
{
    name = name && *name ? name : UNKNOWN;
    uint32_t fresh = (uint32_t)writer->names[kind].count + 1;
    uint32_t number = map_intern_string(&writer->names[kind], name, fresh);
    fprintf(writer->stream, "%s=(%" PRIu32 ")%s", key, number, number == fresh ? " " : "");
    if (number == fresh)
        put_text(writer->stream, name);
    fputc('\n', writer->stream);
}

static bool is_same_file(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static const char *object_of(const struct profile *profile, uint32_t function)
{
    uint32_t module = profile->functions.items[function].module;
    return module == NONE ? NULL : stacks_module_path(profile, module);
}

static void put_function_name(struct writer *writer, const char *key, uint32_t index)
{
    const struct function *function = &writer->profile->functions.items[index];
    SCOPED_FREE char *name = string_format("%s%s%s", function->name, function->qualifier ? "@" : "",
                                           function->qualifier ? function->qualifier : "");
    put_name(writer, key, NAME_FUNCTION, name);
}

// Gives its file.
static const char *begin_function(struct writer *writer, uint32_t function)
{
    const char *file = function == NONE ? NULL : writer->homes[function];
    fputc('\n', writer->stream);
    put_name(writer, "ob", NAME_OBJECT,
             function == NONE ? NULL : object_of(writer->profile, function));
    put_name(writer, "fl", NAME_FILE, file);
    if (function == NONE)
        put_name(writer, "fn", NAME_FUNCTION, ROOT_NAME);
    else
        put_function_name(writer, "fn", function);
    return file;
}

// Samples do not tell how many calls there were, and a count of 0 would not be read as a call.
static void put_call(struct writer *writer, uint32_t callee, bool names_file)
{
    put_name(writer, "cob", NAME_OBJECT, object_of(writer->profile, callee));
    if (names_file)
        put_name(writer, "cfi", NAME_FILE, writer->homes[callee]);
    put_function_name(writer, "cfn", callee);
    fprintf(writer->stream, "calls=1 %" PRIu32 "\n",
            writer->profile->functions.items[callee].source.line);
}

static void put_weights(const struct writer *writer, const uint64_t *weights)
{
    VECTOR_EACH(metric, &writer->metrics)
        fprintf(writer->stream, " %" PRIu64, weights[*metric]);
    fputc('\n', writer->stream);
}

static void write_entries(struct writer *writer)
{
    const char *home = NULL, *file = NULL;
    VECTOR_EACH(entry, &writer->entries) {
        if (entry == writer->entries.items || entry->function != entry[-1].function)
            home = file = begin_function(writer, entry->function);
        struct source_line source = entry->line == NONE
                                        ? (struct source_line){0}
                                        : writer->profile->sites.items[entry->line].source;
        const char *wanted = source.file ? source.file : home;
        if (!is_same_file(wanted, file))
            put_name(writer, is_same_file(wanted, home) ? "fe" : "fi", NAME_FILE, wanted);
        file = wanted;
        if (entry->callee != NONE)
            put_call(writer, entry->callee,
                     !is_same_file(file, home) ||
                         !is_same_file(writer->homes[entry->callee], file));
        fprintf(writer->stream, "%" PRIu32, source.line);
        put_weights(writer, &writer->weights.items[entry->place * writer->profile->metrics.count]);
    }
}

// An event's short name has only letters and digits, so "page-faults" becomes "pageFaults".
static void shorten(struct text *word, const char *name, struct map *taken)
{
    text_add(word, isalpha((unsigned char)*name) ? "" : "event");
    for (bool is_start = false; *name; name++) {
        if (isalnum((unsigned char)*name))
            text_add_char(word, (char)(is_start ? toupper(*name) : *name));
        is_start = !isalnum((unsigned char)*name);
    }
    uint32_t fresh = (uint32_t)taken->count;
    while (map_intern_string(taken, word->chars, fresh) != fresh)
        text_add_number(word, fresh + 1);
}

static void write_header(const struct writer *writer)
{
    FILE *stream = writer->stream;
    const char *command = writer->profile->facts.command;
    fputs("# callgrind format\nversion: 1\ncreator: sonde " SONDE_VERSION "\ncmd: ", stream);
    put_text(stream, command && *command ? command : UNKNOWN);
    fputs("\npositions: line\n", stream);
    SCOPED(text) events = {0};
    SCOPED(map) taken = {0};
    VECTOR_EACH(index, &writer->metrics) {
        const struct metric *metric = &writer->profile->metrics.items[*index];
        SCOPED(text) word = {0};
        shorten(&word, metric->name, &taken);
        text_format(&events, " %s", word.chars);
        fprintf(stream, "event: %s : ", word.chars);
        put_text(stream, metric->name);
        fputs(metric->is_time ? " (ns)\n" : "\n", stream);
    }
    fprintf(stream, "events:%s\n", text_string(&events));
}

void callgrind_write(FILE *stream, const struct profile *profile, uint32_t metric)
{
    SCOPED(calltree) tree = stacks_by_site(profile);
    SCOPED_FREE const char **homes = NEW_ARRAY(const char *, profile->functions.count);
    struct writer writer = {stream, profile, .homes = homes};
    *VECTOR_ADD(&writer.metrics) = metric;
    for (uint32_t i = 0; i < profile->metrics.count; i++)
        if (i != metric && profile->metrics.items[i].is_known)
            *VECTOR_ADD(&writer.metrics) = i;
    collect(&writer, &tree);
    VECTOR_SORT(&writer.entries, by_function_then_line);
    write_header(&writer);
    fputs("summary:", stream);
    put_weights(&writer, tree.weights.total);
    write_entries(&writer);
    fputs("\ntotals:", stream);
    put_weights(&writer, tree.weights.total);
    VECTOR_FREE(&writer.metrics);
    VECTOR_FREE(&writer.entries);
    VECTOR_FREE(&writer.weights);
    map_drop(&writer.places);
    for (int kind = 0; kind < NAME_KINDS; kind++)
        map_drop(&writer.names[kind]);
}
