#include "output/shorten.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "output/escape.h"

static bool fits(const struct text *text, size_t width)
{
    return escape_width(text_string(text)) <= width;
}

static void replace(struct text *text, struct text with)
{
    text_drop(text);
    *text = with;
}

// The length of a phrase at `at` whose brackets or spaces mean nothing, or 0.
static size_t literal_length(const char *start, const char *at)
{
    static const char *const phrases[] = {"(anonymous namespace)",
                                          "(anonymous)",
                                          "->",
                                          "operator()",
                                          "operator<=>",
                                          "operator<<",
                                          "operator>>",
                                          "operator->",
                                          "operator<",
                                          "operator>",
                                          "operator ",
                                          NULL};
    bool starts_word = at == start || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
    for (const char *const *phrase = phrases; *phrase; phrase++)
        if (**phrase == *at && (starts_word || **phrase != 'o') && string_starts_with(at, *phrase))
            return strlen(*phrase);
    return 0;
}

// Puts `stand_in` in the place of each outermost list between `open` and `close`.
static void collapse(struct text *name, char open, char close, const char *stand_in)
{
    struct text out = {0};
    size_t depth = 0;
    for (const char *start = text_string(name), *at = start; *at;) {
        size_t literal = literal_length(start, at);
        if (!literal && *at == open && at[1] == close) // it is short already
            literal = *stand_in ? 2 : 0;
        if (!literal && *at == open && at != name->chars) // a leading '<' starts no list
            depth++;
        if (!depth)
            text_append(&out, at, literal ? literal : 1);
        if (!literal && depth && *at == close && !--depth)
            text_add(&out, stand_in);
        at += literal ? literal : 1;
    }
    if (depth) // not C++ after all
        text_drop(&out);
    else
        replace(name, out);
}

static void replace_all(struct text *name, const char *old, const char *new)
{
    struct text out = {0};
    const char *at = text_string(name);
    for (const char *found; (found = strstr(at, old)); at = found + strlen(old)) {
        text_append(&out, at, (size_t)(found - at));
        text_add(&out, new);
    }
    text_add(&out, at);
    replace(name, out);
}

// Drops a return type, or else the outermost scope. False if there is neither.
static bool drop_leading_part(struct text *name)
{
    const char *start = text_string(name), *scope = NULL, *type = NULL;
    for (const char *at = start;
         *at && *at != '{' && *at != '[' && !string_starts_with(at, "operator");) {
        size_t literal = literal_length(start, at);
        if (!scope && at > start + strlen("...") && string_starts_with(at, "::"))
            scope = at;
        if (!literal && *at == ' ' && at[1] != '[' && !string_starts_with(at, " const"))
            type = at + 1;
        at += literal ? literal : 1;
    }
    if (*start == '<' || (!type && !scope))
        return false;
    struct text out = {0};
    text_format(&out, "%s%s", type ? "" : "...", type ? type : scope);
    replace(name, out);
    return true;
}

void shorten_drop_arguments(struct text *name)
{
    replace_all(name, ") const", ")");
    collapse(name, '(', ')', "");
}

void shorten_function(struct text *name, size_t width)
{
    if (!fits(name, width))
        collapse(name, '<', '>', "<...>");
    if (!fits(name, width))
        collapse(name, '(', ')', "(...)");
    if (!fits(name, width)) {
        collapse(name, '<', '>', "");
        replace_all(name, "[abi:cxx11]", "");
        replace_all(name, "(anonymous namespace)", "(anonymous)");
    }
    if (!fits(name, width))
        shorten_drop_arguments(name);
    while (!fits(name, width) && drop_leading_part(name))
        ;
    escape_cut(name, width, width / 2);
}

void shorten_path(struct text *path, size_t width)
{
    if (fits(path, width))
        return;
    const char *base = string_base_name(text_string(path));
    if (escape_width(base) <= width && escape_width(base) + strlen(".../") > width) {
        struct text alone = {0};
        text_add(&alone, base);
        replace(path, alone);
        return;
    }
    escape_cut(path, width, 0);
    const char *slash = strchr(text_string(path), '/');
    if (slash) {
        struct text whole_parts = {0};
        text_format(&whole_parts, "...%s", slash);
        replace(path, whole_parts);
    }
}

void shorten_code(struct text *code, size_t width)
{
    enum {
        MIN_NAME = 8
    };
    const char *start = text_string(code), *number = strstr(start, "0x");
    const char *open = number ? strstr(number, " <") : NULL;
    size_t head = open ? (size_t)(open - start) + strlen(" <") : width;
    if (!fits(code, width) && head + MIN_NAME < width && string_ends_with(start, ">")) {
        SCOPED(text) name = {0};
        text_append(&name, start + head, code->length - head - 1);
        shorten_function(&name, width - head - 1);
        text_truncate(code, head);
        text_format(code, "%s>", text_string(&name));
    }
    escape_cut(code, width, width);
}
