#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/fixed_text.h"
#include "base/memory.h"

static char *extend(struct text *text, size_t size)
{
    if (!text->chars || text->length + size >= text->capacity) {
        text->capacity = (text->length + size) * 2 + 32;
        text->chars = memory_resize(text->chars, text->capacity, 1);
    }
    char *start = text->chars + text->length;
    text->length += size;
    start[size] = '\0';
    return start;
}

void text_append(struct text *text, const char *bytes, size_t size)
{
    if (size)
        memcpy(extend(text, size), bytes, size);
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_add_char(struct text *text, char c)
{
    *extend(text, 1) = c;
}

void text_add_decimal(struct text *text, uint64_t number, size_t digits)
{
    char chars[48], *end = chars + sizeof chars, *first = end;
    for (size_t i = 0; i <= digits || number; i++, number /= 10) {
        if (i == digits)
            *--first = '.';
        *--first = (char)('0' + number % 10);
    }
    text_append(text, first, (size_t)(end - first));
}

void text_repeat(struct text *text, char c, size_t count)
{
    memset(extend(text, count), c, count);
}

void text_add_number(struct text *text, uint64_t number)
{
    char digits[24];
    struct fixed_text fixed = fixed_text_in(digits, sizeof digits);
    fixed_text_add_number(&fixed, number);
    text_append(text, digits, fixed.length);
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
    char most[128]; // Most results fit, and are then formatted only once.
    va_list measured;
    va_copy(measured, arguments);
    int size = vsnprintf(most, sizeof most, format, measured);
    va_end(measured);
    if (size > 0 && (size_t)size < sizeof most)
        text_append(text, most, (size_t)size);
    else if (size > 0)
        vsnprintf(extend(text, (size_t)size), (size_t)size + 1, format, arguments);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./:,=@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add_char(text, '\'');
    for (; *word; word++) {
        if ((unsigned char)*word < ' ')
            text_format(text, "'$'\\x%02x''", *word);
        else if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_char(text, *word);
    }
    text_add_char(text, '\'');
}

void text_add_without_tabs(struct text *text, const char *line)
{
    enum {
        TAB_WIDTH = 8
    };
    for (size_t column = 0; *line; line++) {
        size_t count = *line == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
        text_repeat(text, (char)(*line == '\t' ? ' ' : *line), count);
        column += (*line & 0xc0) == 0x80 ? 0 : count; // the rest of a UTF-8 sequence takes none
    }
}

void text_add_listed(struct text *text, const char *item)
{
    text_format(text, "%s%s", text->length ? ", " : "", item);
}

void text_truncate(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->chars[length] = '\0';
    }
}

const char *text_string(const struct text *text)
{
    return text->chars ? text->chars : "";
}

char *text_take(struct text *text)
{
    extend(text, 0);
    char *chars = text->chars;
    *text = (struct text){0};
    return chars;
}

void text_drop(struct text *text)
{
    free(text->chars);
    *text = (struct text){0};
}

char *string_format(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text_take(&text);
}

char *string_copy(const char *string)
{
    struct text text = {0};
    text_add(&text, string);
    return text_take(&text);
}

bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

const char *string_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
