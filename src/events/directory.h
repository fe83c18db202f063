// The folders and one-line files in which the kernel describes its events.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

// Sorted, without those that start with a dot.
struct directory {
    VECTOR(char *) names;
};

// Empty if it cannot be read.
struct directory directory_read(const char *format, ...) __attribute__((format(printf, 1, 2)));
void directory_drop(struct directory *directory);
// NULL if it cannot be read; else the caller frees it.
char *directory_read_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Takes all of `text` as a decimal number, or a hexadecimal one after "0x". `text` may be NULL.
bool directory_parse_number(const char *text, uint64_t *number);
