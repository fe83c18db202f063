// Builds a string in the caller's buffer, without stdio. Signal-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct fixed_text {
    char *chars; // always NUL-terminated
    size_t length, capacity;
    bool overflowed;
};

static inline struct fixed_text fixed_text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct fixed_text){.chars = buffer, .capacity = capacity};
}

static inline void fixed_text_append(struct fixed_text *text, const char *bytes, size_t size)
{
    if (size >= text->capacity - text->length) {
        size = text->capacity - text->length - 1;
        text->overflowed = true;
    }
    memcpy(text->chars + text->length, bytes, size);
    text->length += size;
    text->chars[text->length] = '\0';
}

static inline void fixed_text_add(struct fixed_text *text, const char *string)
{
    fixed_text_append(text, string, strlen(string));
}

static inline void fixed_text_add_number(struct fixed_text *text, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    fixed_text_append(text, digits + first, sizeof digits - first);
}

static inline void fixed_text_add_hex(struct fixed_text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++)
        fixed_text_append(text, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
}

// Reads a number in base 10 or 16 (lower case), and moves `*at` past it.
static inline uint64_t fixed_text_parse(const char **at, unsigned base)
{
    for (uint64_t number = 0;; ++*at) {
        char c = **at;
        if (c >= '0' && c <= '9')
            number = number * base + (uint64_t)(c - '0');
        else if (base == 16 && c >= 'a' && c <= 'f')
            number = number * base + (uint64_t)(c - 'a' + 10);
        else
            return number;
    }
}
