// The file that -o or -O names.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

// NULL and "-" give standard output.
struct error *output_file_open(const char *path, bool may_replace, FILE **stream);
struct error *output_file_close(FILE *stream, const char *path);
