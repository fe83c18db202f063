// `sonde display text` and `sonde display src`.
#include <errno.h>
#include <sys/stat.h>

#include "cli/cache_choice.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/gprofng/display.h"
#include "compat/gprofng/object_text.h"
#include "compat/gprofng/script.h"
#include "profile/inspection.h"

enum {
    MAX_SCRIPT = 16 << 20
};

static struct error *read_script(const char *path, struct text *bytes, uint64_t *identity)
{
    FILE *stream = fopen(path, "re");
    struct stat status = {0};
    int failure = !stream || fstat(fileno(stream), &status) ? errno : 0;
    *identity = hash_pair(status.st_dev, status.st_ino);
    while (stream && !failure && bytes->length <= MAX_SCRIPT && !feof(stream)) {
        char block[BUFSIZ];
        size_t size = fread(block, 1, sizeof block, stream);
        failure = ferror(stream) ? errno : 0;
        text_append(bytes, block, size);
    }
    if (stream)
        fclose(stream);
    return failure ? error_failure("cannot read the script %s: %s; name a file of commands", path,
                                   strerror(failure))
           : bytes->length > MAX_SCRIPT
               ? error_failure("%s is too large for a script; name a file of commands", path)
               : NULL;
}

static struct error *open_output(const char *path, bool appends, FILE **stream)
{
    *stream = strcmp(path, "--") == 0 ? stderr : fopen(path, appends ? "ae" : "we");
    return *stream
               ? NULL
               : error_failure("cannot write %s: %s; choose another place", path, strerror(errno));
}

static struct error *close_output(FILE *stream, const char *path)
{
    return stream == stderr ? NULL : console_finish(stream, path);
}

// Each comes after the output before it, where both go to one place.
static void tell(const char *message)
{
    fflush(stdout);
    fprintf(stderr, "%s\n", message);
}

static void warn(const char *message)
{
    fflush(stdout);
    console_warn(message);
}

static const struct study_hooks display_hooks = {
    experiments_load, experiments_find_newest, tell, warn, read_script, open_output, close_output};

static struct error *run_steps(struct study *study, const struct command_line *line)
{
    for (size_t i = 0; i < line->steps.count && !study->has_quit; i++)
        TRY(line->steps.items[i].order->run(study, line->steps.items[i].operands));
    return NULL;
}

static struct error *finish(struct study *study, struct error *error)
{
    fflush(stdout);
    TRY(error);
    VECTOR_EACH(opened, &study->experiments)
        TRY(opened->shown ? summary_check(opened->shown) : NULL);
    return study_close_output(study);
}

struct error *display_text(char **words)
{
    SCOPED(command_line) line = {.orders = orders};
    TRY(script_read_words(words, &line));
    SCOPED(study) study = study_create(&display_hooks, stdout);
    VECTOR_EACH(name, &line.experiments)
        TRY(study_add(&study, *name));
    study.may_take_newest = !line.experiments.count;
    if (!line.steps.count)
        display_interpret(&study);
    return finish(&study, run_steps(&study, &line));
}

static const struct order source_orders[] = {
    {"func", TAKES_NOTHING, "", .run = object_list_functions},
    {"source", TAKES_SUBJECT, "ITEM TAG", .run = object_show_source},
    {"disasm", TAKES_SUBJECT, "ITEM TAG", .run = object_show_code},
    {"outfile", TAKES_PATH, "FILE", .run = set_output},
    {0}};

struct error *display_source(char **words)
{
    SCOPED(command_line) line = {.orders = source_orders};
    TRY(script_read_words(words, &line));
    if (line.experiments.count != 1)
        return error_usage("display src takes one binary, as in 'sonde display src -func ./app'");
    bool shows_something = false;
    VECTOR_EACH(step, &line.steps)
        shows_something |= step->order->run != set_output;
    if (!shows_something)
        *VECTOR_ADD(&line.steps) = (struct step){&source_orders[1], {"all"}};
    SCOPED(study) study = study_create(&display_hooks, stdout);
    struct opened *binary = VECTOR_ADD(&study.experiments);
    binary->name = line.experiments.items[0];
    binary->shown = binary->named[0] = profile_create();
    study_copy_paths(&study, binary->shown);
    TRY(cache_choose(binary->shown));
    TRY(inspection_load(binary->shown, binary->name, NAMING_FUNCTIONS | NAMING_LINES, false,
                        console_progress));
    VECTOR_EACH(warning, &binary->shown->warnings)
        study_warn(&study, *warning);
    return finish(&study, run_steps(&study, &line));
}
