#include "compat/gprofng/names.h"

#include <string.h>

#include "output/shorten.h"

// Goes back from `end` to just after one of `stops` that is in no brackets, or to the start.
static const char *after_last(const char *start, const char *end, const char *stops)
{
    for (int depth = 0; end > start; end--) {
        depth += (strchr(">)]", end[-1]) != NULL) - (strchr("<([", end[-1]) != NULL);
        if (!depth && strchr(stops, end[-1]))
            break;
    }
    return end;
}

// The brackets and spaces of an operator are its own.
static const char *end_of_scopes(const char *name)
{
    const char *word = strstr(name, "operator");
    return word ? word : name + strlen(name);
}

void names_add_typed(struct text *out, const char *function)
{
    SCOPED(text) bare = {0};
    text_add(&bare, function);
    shorten_drop_arguments(&bare);
    const char *name = text_string(&bare);
    // Only the name of a template holds a return type.
    text_add(out, string_ends_with(name, ">") ? after_last(name, end_of_scopes(name), " ") : name);
}

static void drop_template_arguments(struct text *name)
{
    const char *start = text_string(name);
    size_t length = (size_t)(after_last(start, start + name->length, "<") - start);
    if (length > 1 && string_ends_with(start, ">"))
        text_truncate(name, length - 1);
    const char *tag = strstr(start, "[abi:");
    if (tag && !strstr(tag, "::"))
        text_truncate(name, (size_t)(tag - start));
}

void names_add_word(struct text *out, const char *function)
{
    SCOPED(text) typed = {0};
    names_add_typed(&typed, function);
    drop_template_arguments(&typed);
    const char *name = text_string(&typed);
    text_add(out, after_last(name, end_of_scopes(name), ":"));
}

static bool ends_with_part(const struct text *name, const char *part)
{
    return string_ends_with(text_string(name), part) &&
           (name->length == strlen(part) || name->chars[name->length - strlen(part) - 1] == ':');
}

bool names_fit(const char *function, const char *typed, enum name_fit fit)
{
    if (!*typed || !strstr(function, typed))
        return false;
    SCOPED(text) name = {0};
    if (fit == FIT_WHOLE) {
        text_add(&name, function);
        shorten_drop_arguments(&name);
        return !strcmp(function, typed) || !strcmp(text_string(&name), typed);
    }
    names_add_typed(&name, function);
    const char *untyped = strstr(function, text_string(&name));
    if (ends_with_part(&name, typed) || (untyped && !strcmp(untyped, typed)))
        return true;
    drop_template_arguments(&name);
    return ends_with_part(&name, typed);
}
