// The commands that change how later ones print.
#include <ctype.h>

#include "base/choices.h"
#include "compat/gprofng/commands.h"

static void tell(struct study *study, const char *what, const char *value)
{
    study->hooks->tell(arena_format(&study->arena, "%s set to %s", what, value));
}

// Keeps the two settings only if they can be used.
static struct error *try_metrics(struct study *study, const char *fields, const char *sort,
                                 bool with_fields)
{
    TRY(study_check_open(study));
    struct study trial = *study;
    trial.metrics = fields;
    trial.sort = sort;
    SCOPED(metric_list) list = {0};
    TRY(study_find_metrics(&trial, &list));
    study->metrics = fields;
    study->sort = sort;
    facts_print_metrics(study, &list, with_fields);
    return NULL;
}

// The order stays as long as its column does.
static bool shows_sort(const struct study *study, const char *fields)
{
    struct study trial = *study;
    trial.metrics = fields;
    SCOPED(metric_list) list = {0};
    struct error *error = study_find_metrics(&trial, &list);
    bool is_shown = false;
    VECTOR_EACH(field, &list.fields)
        is_shown |= field->quantity == list.sort.quantity && field->flavour == list.sort.flavour;
    error_destroy(error);
    return is_shown && strcmp(fields, "default") != 0;
}

struct error *set_metrics(struct study *study, struct operands operands)
{
    TRY(study_check_open(study));
    const char *fields = arena_string(&study->arena, operands.first);
    return try_metrics(study, fields, shows_sort(study, fields) ? study->sort : NULL, true);
}

struct error *set_sort(struct study *study, struct operands operands)
{
    return try_metrics(study, study->metrics, arena_string(&study->arena, operands.first), false);
}

static bool read_number(const char *text, size_t most, size_t *number)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *number <= most;
}

struct error *set_limit(struct study *study, struct operands operands)
{
    size_t limit;
    if (!read_number(operands.first, UINT32_MAX, &limit))
        return error_usage("the limit cannot be '%s'; give a number of rows, or 0 for all",
                           operands.first);
    study->limit = limit;
    tell(study, "Print limit", operands.first);
    return NULL;
}

struct error *set_names(struct study *study, struct operands operands)
{
    static const char *const forms[] = {"long", "short", "mangled"};
    static const char *const endings[] = {"nosoname", "soname"};
    char *ending = arena_string(&study->arena, operands.first), *word = strsep(&ending, ":");
    size_t form, names_modules = study->names_modules;
    TRY(choices_pick(forms, COUNT_OF(forms), "form of names", word, &form));
    if (ending)
        TRY(choices_pick(endings, COUNT_OF(endings), "ending of names", ending, &names_modules));
    study->name_form = (enum name_form)form;
    study->names_modules = names_modules;
    return NULL;
}

struct error *set_comparison(struct study *study, struct operands operands)
{
    static const char *const modes[] = {"off", "on", "delta", "ratio"};
    size_t mode;
    TRY(choices_pick(modes, COUNT_OF(modes), "mode of comparison", operands.first, &mode));
    study->compare = (enum compare_mode)mode;
    return NULL;
}

struct error *set_print_mode(struct study *study, struct operands operands)
{
    const char *word = strcmp(operands.first, "\\t") == 0 ? "\t" : operands.first;
    bool is_delimiter = strlen(word) == 1 &&
                        (ispunct((unsigned char)*word) || isblank((unsigned char)*word)) &&
                        *word != '"';
    if (!is_delimiter && strcmp(word, "text") != 0 && strcmp(word, "html") != 0)
        return error_usage("the print mode cannot be '%s'; give text, html, or a delimiter such "
                           "as , or \\t",
                           word);
    study->print_mode = is_delimiter ? PRINT_DELIMITED : *word == 'h' ? PRINT_HTML : PRINT_TEXT;
    study->delimiter = *word;
    tell(study, "printmode is", arena_format(&study->arena, "`%s'", operands.first));
    return NULL;
}

struct error *set_view_mode(struct study *study, struct operands operands)
{
    static const char *const modes[] = {"user", "expert", "machine"};
    size_t mode;
    TRY(choices_pick(modes, COUNT_OF(modes), "view mode", operands.first, &mode));
    if ((mode == MODE_MACHINE) != (study->view_mode == MODE_MACHINE))
        study_forget_shown(study);
    study->view_mode = (enum view_mode)mode;
    tell(study, "Viewmode", modes[mode]);
    return NULL;
}

static struct error *redirect(struct study *study, const char *path, bool appends)
{
    TRY(study_close_output(study));
    if (strcmp(path, "-") == 0)
        return NULL;
    FILE *stream;
    TRY(study->hooks->open_output(path, appends, &stream));
    study->out = stream;
    study->out_path = arena_string(&study->arena, path);
    return NULL;
}

struct error *set_output(struct study *study, struct operands operands)
{
    return redirect(study, operands.first, false);
}

struct error *append_output(struct study *study, struct operands operands)
{
    return redirect(study, operands.first, true);
}

static struct error *read_threshold(const char *text, unsigned *threshold)
{
    size_t percent;
    if (!read_number(text, 100, &percent))
        return error_usage("the threshold cannot be '%s'; give a percentage from 0 to 100", text);
    *threshold = (unsigned)percent;
    return NULL;
}

struct error *set_source_threshold(struct study *study, struct operands operands)
{
    return read_threshold(operands.first, &study->source_threshold);
}

struct error *set_code_threshold(struct study *study, struct operands operands)
{
    return read_threshold(operands.first, &study->code_threshold);
}

struct error *map_path(struct study *study, struct operands operands)
{
    if (strchr(operands.first, '='))
        return error_usage("the old path '%s' cannot be mapped, since it has a =; use addpath",
                           operands.first);
    *VECTOR_ADD(&study->sources.maps) =
        arena_format(&study->arena, "%s=%s", operands.first, operands.second);
    study_forget_shown(study);
    study_print(study, "Path mappings: from -> to");
    VECTOR_EACH(map, &study->sources.maps)
        study_print(study, "\t`%.*s' -> `%s'", (int)strcspn(*map, "="), *map,
                    strchr(*map, '=') + 1);
    return NULL;
}

struct error *add_path(struct study *study, struct operands operands)
{
    char *rest = operands.first ? arena_string(&study->arena, operands.first) : NULL;
    for (const char *directory; (directory = strsep(&rest, ":"));)
        if (*directory && strcmp(directory, "$expts") != 0 && strcmp(directory, ".") != 0)
            *VECTOR_ADD(&study->sources.directories) = directory;
    study_forget_shown(study);
    study_print(study, "search path:");
    study_print(study, "\t$expts");
    study_print(study, "\t.");
    VECTOR_EACH(directory, &study->sources.directories)
        study_print(study, "\t%s", *directory);
    return NULL;
}

struct error *set_path(struct study *study, struct operands operands)
{
    if (operands.first)
        study->sources.directories.count = 0;
    return add_path(study, operands);
}
