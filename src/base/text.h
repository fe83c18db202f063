// A growing string, and small string helpers. Zero is the empty text.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

struct text {
    char *chars; // NUL-terminated once anything was added
    size_t length, capacity;
};

void text_append(struct text *text, const char *bytes, size_t size);
void text_add(struct text *text, const char *string);
void text_add_char(struct text *text, char c);
void text_add_number(struct text *text, uint64_t number);
// Adds `number` divided by 10 to the power of `digits`, with that many after the point.
void text_add_decimal(struct text *text, uint64_t number, size_t digits);
void text_repeat(struct text *text, char c, size_t count);
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vformat(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
// Adds `word` so that a shell reads it back as one argument.
void text_add_shell_word(struct text *text, const char *word);
// Adds a line of UTF-8, with spaces up to every eighth column for its tabs.
void text_add_without_tabs(struct text *text, const char *line);
// Adds an item to a list like "a, b, c".
void text_add_listed(struct text *text, const char *item);
void text_truncate(struct text *text, size_t length);
// Never NULL; valid until the text changes.
const char *text_string(const struct text *text);
// Leaves the text empty; the caller frees the result.
char *text_take(struct text *text);
void text_drop(struct text *text);

// The caller frees the results of these two.
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *string_copy(const char *string);

bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);
// "s" unless `count` is 1.
const char *string_plural(size_t count);

// The part of `path` after its last slash. Signal-safe.
static inline const char *string_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
