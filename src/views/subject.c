#include "views/subject.h"

#include <ctype.h>

#include "base/choices.h"
#include "base/text.h"

enum {
    MAX_LISTED = 8
};

// In order of preference.
enum match {
    MATCH_EXACT,
    MATCH_WITHOUT_ARGUMENTS,
    MATCH_PART,
    MATCH_LOOSELY
};

// Leaves out what text reports may: lists in brackets, and dots. Fortran ignores case too.
static void add_bare(struct text *bare, const char *name)
{
    for (int depth = 0; *name; name++) {
        bool in_operator = !depth && (string_ends_with(text_string(bare), "operator") ||
                                      string_ends_with(text_string(bare), "operator<"));
        depth += !in_operator && strchr("<([", *name) != NULL;
        if (!depth && *name != '.')
            text_add_char(bare, (char)tolower((unsigned char)*name));
        depth -= depth && strchr(">)]", *name) != NULL;
    }
}

static bool matches(const char *name, const char *wanted, enum match how)
{
    if (how == MATCH_EXACT)
        return strcmp(name, wanted) == 0;
    if (how == MATCH_WITHOUT_ARGUMENTS)
        return string_starts_with(name, wanted) && name[strlen(wanted)] == '(';
    if (how == MATCH_PART)
        return strstr(name, wanted) != NULL;
    SCOPED(text) bare_name = {0};
    SCOPED(text) bare_wanted = {0};
    add_bare(&bare_name, name);
    add_bare(&bare_wanted, wanted);
    return bare_wanted.length && strstr(text_string(&bare_name), text_string(&bare_wanted));
}

static void remove_suffix(struct text *wanted, const char *suffix)
{
    size_t length = suffix ? strlen(suffix) : 0;
    if (length && wanted->length > length + 1 && string_ends_with(text_string(wanted), suffix) &&
        wanted->chars[wanted->length - length - 1] == '@')
        text_truncate(wanted, wanted->length - length - 1);
}

// NAME[@MODULE or @ARCHITECTURE][@QUALIFIER]. Names can hold an '@' too, so the function says where
// they end.
static bool function_matches(const struct profile *profile, const struct function *function,
                             const char *wanted, enum match how)
{
    SCOPED(text) name = {0};
    text_add(&name, wanted);
    remove_suffix(&name, function->qualifier);
    remove_suffix(&name, profile_module_name(profile, function->module));
    remove_suffix(&name, profile_module_architecture(profile, function->module));
    return matches(function->name, text_string(&name), how);
}

static void warn_of_namesakes(const struct view_context *context, const bool *chosen)
{
    const struct profile *profile = context->profile;
    SCOPED(text) listed = {0};
    size_t count = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (chosen[i] && function->module != NONE && ++count <= MAX_LISTED)
            text_format(&listed, "%s'%s@%s%s%s'", listed.length ? ", " : "", function->name,
                        profile_module_name(profile, function->module),
                        function->qualifier ? "@" : "",
                        function->qualifier ? function->qualifier : "");
    }
    if (count > 1)
        *VECTOR_ADD(&context->table->warnings) = arena_format(
            &context->table->arena,
            "%zu functions have this name, and are shown together; pick one with --function: %s%s",
            count, text_string(&listed), count > MAX_LISTED ? ", ..." : "");
}

static void choose_hottest(const struct view_context *context, const struct weights *sums,
                           bool *chosen)
{
    uint64_t most = 0;
    uint32_t hottest = NONE;
    for (uint32_t function = SPECIAL_SITES; function < context->profile->functions.count;
         function++) {
        uint64_t self = sums->self[function * sums->metric_count + context->metric];
        if (self > most &&
            !profile_module_is_folded(context->profile,
                                      context->profile->functions.items[function].module)) {
            most = self;
            hottest = function;
        }
    }
    if (hottest != NONE)
        chosen[hottest] = true;
}

static struct error *none_matches(const struct view_context *context, const struct weights *sums)
{
    SCOPED(choices) names = {0};
    for (uint32_t function = 0; function < context->profile->functions.count; function++)
        if (weights_any(sums, function))
            choices_add(&names, context->profile->functions.items[function].name);
    const char *nearest = choices_nearest(&names, context->query->function);
    bool is_inspection = context->profile->is_inspection;
    const char *kind = is_inspection ? "compiled" : "sampled";
    if (!nearest && context->profile->filter.kinds)
        return error_failure("no function that the filter keeps matches '%s'; 'sonde report "
                             "functions' with the same filter lists those there are",
                             context->query->function);
    if (nearest)
        return error_failure("no %s function matches '%s'; did you mean '%s'?", kind,
                             context->query->function, nearest);
    return error_failure("no %s function matches '%s'; 'sonde %s functions' lists those there are",
                         kind, context->query->function, is_inspection ? "inspect" : "report");
}

static struct error *choose(const struct view_context *context, const struct weights *sums,
                            bool *chosen)
{
    const char *wanted = context->query->function;
    if (!wanted) {
        choose_hottest(context, sums, chosen);
        return NULL;
    }
    for (enum match how = MATCH_EXACT; how <= MATCH_LOOSELY; how++) {
        SCOPED(map) names = {0};
        SCOPED(text) listed = {0};
        for (uint32_t function = 0; function < context->profile->functions.count; function++) {
            const struct function *candidate = &context->profile->functions.items[function];
            const char *name = candidate->name;
            chosen[function] = weights_any(sums, function) &&
                               function_matches(context->profile, candidate, wanted, how);
            if (chosen[function] && map_intern_string(&names, name, function) == function &&
                names.count <= MAX_LISTED)
                text_format(&listed, "%s'%s'", listed.length ? ", " : "", name);
        }
        if (names.count > 1)
            return error_usage("%zu functions match '%s': %s%s; give more of the name", names.count,
                               wanted, text_string(&listed),
                               names.count > MAX_LISTED ? ", ..." : "");
        if (names.count) {
            warn_of_namesakes(context, chosen);
            return NULL;
        }
    }
    return none_matches(context, sums);
}

struct error *subject_choose(const struct view_context *context, const struct weights *sums,
                             bool *chosen)
{
    struct series *series = context->series;
    size_t count = context->profile->functions.count;
    if (series && series->subject) {
        memcpy(chosen, series->subject, count * sizeof *chosen);
        return NULL;
    }
    TRY(choose(context, sums, chosen));
    if (series)
        series->subject = memcpy(NEW_ARRAY(bool, count), chosen, count * sizeof *chosen);
    return NULL;
}

struct error *subject_find(const struct view_context *context, bool *chosen)
{
    if (context->series && context->series->subject)
        return subject_choose(context, NULL, chosen);
    SCOPED(calltree) tree = calltree_by_function(context->profile);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, context->profile->functions.count);
    return subject_choose(context, &sums, chosen);
}
