#include "compat/gprofng/study.h"

#include "compat/gprofng/expression.h"
#include "output/escape.h"
#include "profile/naming.h"

enum {
    USUAL_THRESHOLD = 75
};

struct study study_create(const struct study_hooks *hooks, FILE *out)
{
    return (struct study){hooks, .first_out = out, .out = out, .source_threshold = USUAL_THRESHOLD,
                          .code_threshold = USUAL_THRESHOLD};
}

static void forget_shown(struct opened *opened)
{
    open_modules_drop(&opened->modules);
    opened->modules = (struct open_modules){0};
    for (size_t i = 0; i < COUNT_OF(opened->named); i++)
        profile_destroy(opened->named[i]);
    opened->shown = opened->named[0] = opened->named[1] = NULL;
}

void study_forget_shown(struct study *study)
{
    VECTOR_EACH(opened, &study->experiments)
        forget_shown(opened);
}

static struct error *load(const struct study *study, const struct opened *opened, unsigned naming,
                          struct profile *profile)
{
    return study->hooks->load(profile, (char *const *)&opened->name, 1, naming);
}

struct error *study_add(struct study *study, const char *name)
{
    struct opened opened = {arena_string(&study->arena, name)};
    SCOPED(profile) *whole = profile_create();
    TRY(load(study, &opened, NAMING_NONE, whole));
    opened.whole = whole;
    whole = NULL;
    study->may_take_newest = false;
    *VECTOR_ADD(&study->experiments) = opened;
    return NULL;
}

void study_remove(struct study *study, size_t index)
{
    struct opened *opened = &study->experiments.items[index];
    study_forget_shown(study); // a filter may name experiments by number
    profile_destroy(opened->whole);
    for (size_t i = 0; i < PICKS; i++)
        ranges_drop(&opened->picks[i].numbers);
    memmove(opened, opened + 1, (--study->experiments.count - index) * sizeof *opened);
}

struct error *study_check_open(struct study *study)
{
    SCOPED_FREE char *newest = NULL;
    if (study->may_take_newest) {
        TRY(study->hooks->find_newest(&newest));
        TRY(study_add(study, newest));
    }
    return study->experiments.count
               ? NULL
               : error_usage("no experiment is open; name one with 'open_exp EXPERIMENT'");
}

uint64_t study_processes_before(const struct study *study, size_t index)
{
    uint64_t count = 0;
    while (index--)
        count += study->experiments.items[index].whole->processes.count;
    return count;
}

static struct error *check_moments(const struct opened *opened)
{
    return opened->whole->facts.imported
               ? error_failure(
                     "%s was imported, and does not say when or where each sample was taken; "
                     "record the program to use seconds, processors, TSTAMP or CPUID",
                     opened->name)
               : NULL;
}

static struct error *give_filter(const struct study *study, size_t index, struct profile *profile)
{
    static const enum property picked[PICKS] = {PROPERTY_THREAD, PROPERTY_PROCESSOR};
    const struct opened *opened = &study->experiments.items[index];
    SCOPED(selection) selection = {0};
    if (study->filter)
        TRY(expression_read(study->filter, &selection));
    for (size_t i = 0; i < PICKS; i++)
        if (opened->picks[i].is_set)
            selection_narrow(&selection, picked[i], &opened->picks[i].numbers);
    selection_translate(&selection, opened->whole, index + 1, profile);
    return filter_has(&profile->filter, FILTER_TIME) || filter_has(&profile->filter, FILTER_CPU)
               ? check_moments(opened)
               : NULL;
}

enum visibility study_visibility(const struct study *study, const struct module *module)
{
    enum visibility visibility = VISIBLE_ALL;
    VECTOR_EACH(rule, &study->object_rules)
        if (!rule->name || !strcmp(rule->name, module->name) || !strcmp(rule->name, module->path))
            visibility = rule->visibility;
    return visibility;
}

static void hide_objects(const struct study *study, struct profile *profile)
{
    SCOPED_FREE enum visibility *visibilities = NEW_ARRAY(enum visibility, profile->modules.count);
    for (size_t i = 0; i < profile->modules.count; i++)
        visibilities[i] = study_visibility(study, &profile->modules.items[i]);
    hiding_apply(profile, visibilities);
}

void study_warn(struct study *study, const char *message)
{
    uint32_t fresh = (uint32_t)study->warnings.count;
    if (message && map_intern_string(&study->warnings, message, fresh) == fresh)
        study->hooks->warn(message);
}

// Those about a filter would speak of options and numbers that the user has not typed.
static void pass_on_warnings(struct study *study, const struct opened *opened)
{
    const struct profile *profile = opened->shown;
    VECTOR_EACH(warning, &profile->warnings)
        if (!string_starts_with(*warning, "--"))
            study_warn(study, *warning);
    if (profile->filter.kinds && !profile->costs.count)
        study_warn(study, arena_format(&study->arena,
                                       "the filters and selections leave nothing of %s; widen them",
                                       opened->name));
}

void study_copy_paths(const struct study *study, struct profile *profile)
{
    profile->sources.maps.count = profile->sources.directories.count = 0;
    VECTOR_EACH(map, &study->sources.maps)
        *VECTOR_ADD(&profile->sources.maps) = *map;
    VECTOR_EACH(directory, &study->sources.directories)
        *VECTOR_ADD(&profile->sources.directories) = *directory;
    *VECTOR_ADD(&profile->sources.directories) = ".";
}

struct error *study_load_shown(struct study *study, bool with_kernel)
{
    TRY(study_check_open(study));
    unsigned naming = NAMING_FUNCTIONS | NAMING_LINES | (with_kernel ? NAMING_KERNEL : 0) |
                      (study->view_mode == MODE_MACHINE ? 0 : NAMING_INLINED);
    for (size_t i = 0; i < study->experiments.count; i++) {
        struct opened *opened = &study->experiments.items[i];
        struct profile **named =
            &opened->named[with_kernel && opened->whole->kernel.module != NONE];
        if ((opened->shown = *named))
            continue;
        SCOPED(profile) *profile = profile_create();
        study_copy_paths(study, profile);
        TRY(give_filter(study, i, profile));
        TRY(load(study, opened, naming, profile));
        if (study->object_rules.count)
            hide_objects(study, profile);
        opened->shown = *named = profile;
        profile = NULL;
        pass_on_warnings(study, opened);
    }
    return NULL;
}

struct error *study_load_taped(const struct study *study, size_t index, bool by_processor,
                               bool is_filtered, struct profile *profile)
{
    TRY(check_moments(&study->experiments.items[index]));
    profile->tape = NEW(struct tape);
    profile->tape->by_processor = by_processor;
    if (is_filtered)
        TRY(give_filter(study, index, profile));
    return load(study, &study->experiments.items[index], NAMING_TAPE, profile);
}

struct error *study_find_metrics(struct study *study, struct metric_list *list)
{
    TRY(study_check_open(study));
    VECTOR_EACH(opened, &study->experiments)
        metrics_offer(list, opened->whole);
    return metrics_choose(list, study->metrics, study->sort);
}

bool study_compares(const struct study *study)
{
    return study->compare != COMPARE_OFF && study->experiments.count > 1;
}

void study_print(const struct study *study, const char *format, ...)
{
    SCOPED(text) raw = {0};
    SCOPED(text) line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    size_t indent = strspn(format, "\t");
    text_repeat(&line, '\t', indent);
    escape_printable(&line, text_string(&raw) + indent);
    fprintf(study->out, "%s\n", text_string(&line));
}

void study_skip_line(const struct study *study)
{
    fputc('\n', study->out);
}

struct error *study_close_output(struct study *study)
{
    const char *path = study->out_path;
    FILE *stream = study->out;
    study->out_path = NULL;
    study->out = study->first_out;
    return path ? study->hooks->close_output(stream, path) : NULL;
}

void study_drop(struct study *study)
{
    error_destroy(study_close_output(study));
    while (study->experiments.count)
        study_remove(study, study->experiments.count - 1);
    VECTOR_FREE(&study->experiments);
    VECTOR_FREE(&study->scripts);
    VECTOR_FREE(&study->sources.maps);
    VECTOR_FREE(&study->sources.directories);
    VECTOR_FREE(&study->object_rules);
    map_drop(&study->warnings);
    arena_deinit(&study->arena);
}
