// Fuzzes gprofng's scripts, with their filters and lists of metrics, on a small profile. The input
// is a script, and each of its lines runs even if an earlier one fails, as in the interpreter.
#include "compat/gprofng/script.h"

#include "compat/gprofng/collect.h"
#include "compat/gprofng/completion.h"
#include "fuzz.h"
#include "profile/selection.h"

enum {
    MAX_LINES = 24
};

static const struct text *input;
static unsigned scripts_read;

static void add_metric(struct profile *profile, const char *name)
{
    uint32_t index = profile_metric(profile, name, false);
    profile->metrics.items[index].meaning = name;
    profile->metrics.items[index].is_known = true;
}

static struct error *load(struct profile *profile, char *const *names, size_t count,
                          unsigned naming)
{
    (void)count;
    if (strlen(*names) > 1)
        return error_failure("no such experiment");
    add_metric(profile, "cycles");
    add_metric(profile, "instructions");
    uint32_t module = profile_module(profile, "lib", "/nonexistent/lib", &(struct module_id){0});
    *VECTOR_ADD(&profile->processes) =
        (struct process){"app", .pid = 7, .rank = NONE, .world = NONE};
    for (uint32_t i = 0, node = NODE_ROOT; i < profile->metrics.count; i++) {
        node = profile_node(profile, node, profile_site(profile, module, 0x1000 + i % 3));
        *VECTOR_ADD(&profile->threads) = (struct thread){.number = i, .rank = NONE};
        *VECTOR_ADD(&profile->costs) = (struct cost){i, node, i, 1000 + (uint8_t) * *names};
        if (profile->tape)
            *VECTOR_ADD(&profile->tape->witnesses) = NONE;
    }
    selection_name_and_apply(profile, naming);
    return NULL;
}

static void ignore(const char *message)
{
    REQUIRE(*message);
}

// Each script is the input again, and its identity is its name's first letter.
static struct error *read_script(const char *path, struct text *bytes, uint64_t *identity)
{
    if (scripts_read++ > 3)
        return error_failure("enough");
    text_append(bytes, text_string(input), input->length);
    *identity = (uint8_t)*path;
    return NULL;
}

static struct error *open_output(const char *path, bool appends, FILE **stream)
{
    (void)path;
    *stream = fopen("/dev/null", appends ? "a" : "w");
    return NULL;
}

static struct error *close_output(FILE *stream, const char *path)
{
    (void)path;
    fclose(stream);
    return NULL;
}

static void read_as_words(const char *line)
{
    SCOPED_FREE char *copy = string_copy(line);
    VECTOR(char *) words = {0};
    for (char *rest = copy; (*VECTOR_ADD(&words) = strsep(&rest, " "));)
        ;
    SCOPED(command_line) steps = {.orders = orders};
    SCOPED(collection) collection = {0};
    error_destroy(script_read_words(words.items, &steps));
    error_destroy(collect_translate(&collection, words.items));
    VECTOR_FREE(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct study_hooks hooks = {load,        NULL,        ignore,      ignore,
                                             read_script, open_output, close_output};
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    SCOPED(text) bytes = {0};
    text_append(&bytes, (const char *)data, size);
    input = &bytes;
    scripts_read = 0;
    SCOPED(study) study = study_create(&hooks, nowhere);
    REQUIRE(!study_add(&study, "a"));
    SCOPED_FREE char *copy = string_copy(text_string(&bytes));
    char *rest = copy, *line;
    for (size_t i = 0; i < MAX_LINES && (line = strsep(&rest, "\n")); i++) {
        error_destroy(script_run_line(&study, line));
        read_as_words(line);
    }
    SCOPED(completion) completion = completion_find(&study, copy, "l");
    VECTOR_EACH(word, &completion.words)
        REQUIRE(**word == 'l');
    return 0;
}
