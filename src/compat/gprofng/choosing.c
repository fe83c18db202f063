// The commands that choose experiments, and parts of them.
#include <ctype.h>

#include "base/choices.h"
#include "base/files.h"
#include "compat/gprofng/commands.h"
#include "compat/gprofng/expression.h"

static bool read_number(const char **at, uint64_t *number)
{
    char *end;
    if (!isdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, &end, 10);
    *at = end;
    return *number < NONE;
}

// "all", or a list such as 1,3-5. Moves past it.
static bool read_list(const char **at, struct ranges *numbers)
{
    if (string_starts_with(*at, "all")) {
        *at += strlen("all");
        ranges_invert(numbers);
        return true;
    }
    for (;; ++*at) {
        uint64_t first, last;
        *at += strspn(*at, " ");
        if (!read_number(at, &first))
            return false;
        last = first;
        if (**at == '-' && (++*at, !read_number(at, &last) || last < first))
            return false;
        *VECTOR_ADD(&numbers->each) = (struct range){first, last + 1};
        if (**at != ',')
            break;
    }
    ranges_join(numbers);
    return true;
}

// Reads "[EXPERIMENTS:]LIST" with more after each +, and sets the picks if `applies`.
static bool read_picks(struct study *study, size_t kind, const char *at, bool applies)
{
    for (;; at++) {
        SCOPED(ranges) experiments = {0};
        SCOPED(ranges) numbers = {0};
        const char *all = "all";
        bool has_experiments = at[strcspn(at, ":+")] == ':';
        if (!read_list(has_experiments ? &at : &all, &experiments) ||
            (has_experiments && *at++ != ':') || !read_list(&at, &numbers) ||
            experiments.each.items[0].start > study->experiments.count)
            return false;
        for (size_t i = 0; applies && i < study->experiments.count; i++) {
            struct pick *pick = &study->experiments.items[i].picks[kind];
            if (!ranges_hold(&experiments, i + 1, &(uint64_t){0}))
                continue;
            pick->is_set = numbers.each.items[0].end != UINT64_MAX;
            pick->numbers.each.count = 0;
            VECTOR_EACH(range, &numbers.each)
                *VECTOR_ADD(&pick->numbers.each) = *range;
        }
        if (*at != '+')
            return !*at;
    }
}

static struct error *pick(struct study *study, size_t kind, const char *text)
{
    TRY(study_check_open(study));
    if (!read_picks(study, kind, text, false))
        return error_usage("cannot select '%s'; write all, a list such as 1,3-5, or 1:2+2:all to "
                           "choose in each of the experiments that experiment_list numbers",
                           text);
    read_picks(study, kind, text, true);
    study_forget_shown(study);
    return (kind == PICK_THREADS ? list_threads : list_processors)(study, (struct operands){0});
}

struct error *select_threads(struct study *study, struct operands operands)
{
    return pick(study, PICK_THREADS, operands.first);
}

struct error *select_processors(struct study *study, struct operands operands)
{
    return pick(study, PICK_PROCESSORS, operands.first);
}

struct error *set_filter(struct study *study, struct operands operands)
{
    if (operands.first) {
        SCOPED(selection) selection = {0};
        TRY(expression_read(operands.first, &selection));
        study->filter = arena_string(&study->arena, operands.first);
        study_forget_shown(study);
    }
    study_print(study, "current filter setting: \"%s\"", study->filter ? study->filter : "1");
    return NULL;
}

static struct error *check_object(const struct study *study, const char *name)
{
    SCOPED(choices) names = {0};
    VECTOR_EACH(opened, &study->experiments) {
        VECTOR_EACH(module, &opened->whole->modules) {
            if (!strcmp(name, module->name) || !strcmp(name, module->path))
                return NULL;
            choices_add(&names, module->name);
        }
    }
    return choices_error(&names, "load object with samples", name);
}

static struct error *add_rules(struct study *study, const char *list, enum visibility visibility)
{
    TRY(study_check_open(study));
    size_t before = study->object_rules.count;
    char *rest = arena_string(&study->arena, list);
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        if (*name == '<' && string_ends_with(name, ">")) // as the tables write it
            name++, name[strlen(name) - 1] = '\0';
        bool is_all = strcmp(name, "all") == 0;
        struct error *error = is_all ? NULL : check_object(study, name);
        if (error) {
            study->object_rules.count = before;
            return error;
        }
        *VECTOR_ADD(&study->object_rules) = (struct object_rule){is_all ? NULL : name, visibility};
    }
    study_forget_shown(study);
    return list_objects(study, (struct operands){0});
}

struct error *show_object(struct study *study, struct operands operands)
{
    return add_rules(study, operands.first, VISIBLE_ALL);
}

struct error *hide_object(struct study *study, struct operands operands)
{
    return add_rules(study, operands.first, VISIBLE_NOTHING);
}

struct error *show_object_entries(struct study *study, struct operands operands)
{
    return add_rules(study, operands.first, VISIBLE_ENTRIES);
}

struct error *add_experiment(struct study *study, struct operands operands)
{
    TRY(study_add(study, operands.first));
    study_print(study, "Experiment %s has been loaded", operands.first);
    return NULL;
}

static bool is_same_place(const char *a, const char *b)
{
    return !strcmp(a, b) || files_are_same(a, b);
}

// Metrics that were chosen may have gone with the experiment.
static void recheck_metrics(struct study *study)
{
    SCOPED(metric_list) list = {0};
    struct error *error = study->experiments.count ? study_find_metrics(study, &list) : NULL;
    if (error)
        study->metrics = study->sort = NULL;
    error_destroy(error);
}

struct error *drop_experiment(struct study *study, struct operands operands)
{
    TRY(study_check_open(study));
    SCOPED(choices) names = {0};
    for (size_t i = study->experiments.count; i--;) {
        choices_add(&names, study->experiments.items[i].name);
        if (!is_same_place(study->experiments.items[i].name, operands.first))
            continue;
        study_remove(study, i);
        recheck_metrics(study);
        study_print(study, "Experiment %s has been dropped", operands.first);
        return NULL;
    }
    return choices_error(&names, "open experiment", operands.first);
}

struct error *open_experiment(struct study *study, struct operands operands)
{
    TRY(study_add(study, operands.first));
    if (study->experiments.count > 1)
        study_print(study, "Previously loaded experiment have been dropped.");
    while (study->experiments.count > 1)
        study_remove(study, 0);
    recheck_metrics(study);
    study_print(study, "Experiment %s has been loaded", operands.first);
    return NULL;
}
