#include "output/escape.h"

#include <locale.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/utf8.h"

// Controls, line separators, and the marks that reorder text.
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void escape_printable(struct text *out, const char *string)
{
    while (*string) {
        uint32_t code = ' ';
        size_t length = 0;
        while (string[length] >= ' ' && string[length] <= '~')
            length++;
        length = length ? length : utf8_decode(string, &code);
        if (length && !is_control(code)) {
            text_append(out, string, length);
            string += length;
        } else {
            text_format(out, "\\x%02x", (uint8_t)*string++);
        }
    }
}

void escape_json(struct text *out, const char *string)
{
    text_add_char(out, '"');
    for (size_t length; *string; string += MAX(length, 1)) {
        uint32_t code = ' ';
        length = 0;
        while (string[length] >= ' ' && string[length] <= '~' && string[length] != '"' &&
               string[length] != '\\' && string[length] != '<')
            length++;
        length = length ? length : utf8_decode(string, &code);
        if (!length)
            text_format(out, "\\\\x%02x", (uint8_t)*string);
        else if (code == '"' || code == '\\')
            text_format(out, "\\%c", *string);
        else if (is_control(code))
            text_format(out, "\\u%04x", code);
        else if (code == '<' && (string[1] == '/' || string[1] == '!')) // inert inside a script
            text_add(out, "\\u003c");
        else
            text_append(out, string, length);
    }
    text_add_char(out, '"');
}

void escape_markup(struct text *out, const char *string)
{
    SCOPED(text) printable = {0};
    escape_printable(&printable, string);
    for (const char *at = text_string(&printable); *at; at++) {
        if (string_starts_with(at, "\xef\xbf\xbe") || string_starts_with(at, "\xef\xbf\xbf")) {
            text_format(out, "\\xef\\xbf\\x%02x", (uint8_t)at[2]); // XML has no such characters
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            text_format(out, "&#%d;", *at);
        } else {
            text_add_char(out, *at);
        }
    }
}

static void add_field(struct text *out, const char *string, bool always_quotes)
{
    SCOPED(text) field = {0};
    const char *first = string + strspn(string, " ");
    if (*first && strchr("=+-@", *first))
        text_add_char(&field, '\'');
    escape_printable(&field, string);
    const char *at = text_string(&field);
    if (!always_quotes && !strpbrk(at, ",\";") && *at != ' ' && !string_ends_with(at, " ")) {
        text_add(out, at);
        return;
    }
    text_add_char(out, '"');
    for (const char *quote; (quote = strchr(at, '"')); at = quote + 1) {
        text_append(out, at, (size_t)(quote - at));
        text_add(out, "\"\"");
    }
    text_add(out, at);
    text_add_char(out, '"');
}

void escape_csv(struct text *out, const char *string)
{
    add_field(out, string, false);
}

void escape_csv_quoted(struct text *out, const char *string)
{
    add_field(out, string, true);
}

// Moves past one character, and gives its width.
static size_t take_character(const char **at)
{
    static locale_t utf8;
    uint32_t code;
    size_t length = utf8_decode(*at, &code);
    *at += MAX(length, 1);
    if (length <= 1)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t escape_width(const char *printable)
{
    size_t width = 0;
    while (*printable)
        width += take_character(&printable);
    return width;
}

void escape_cut(struct text *printable, size_t width, size_t head)
{
    const char *start = text_string(printable), *at = start;
    size_t rest = escape_width(start), dots = MIN(width, strlen("...")), room = width - dots;
    if (rest <= width)
        return;
    head = MIN(head, room);
    for (const char *next = at;; at = next) {
        size_t columns = take_character(&next);
        if (columns > head)
            break;
        head -= columns;
        room -= columns;
        rest -= columns;
    }
    struct text cut = {0};
    text_append(&cut, start, (size_t)(at - start));
    text_repeat(&cut, '.', dots);
    while (rest > room)
        rest -= take_character(&at);
    text_add(&cut, at);
    text_drop(printable);
    *printable = cut;
}
