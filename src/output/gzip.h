// Compresses what is written to a stream. Its failures show in `ferror`.
#pragma once

#include <stdio.h>

#include "base/text.h"

struct gzip;

struct gzip *gzip_start(FILE *stream);
// Empties `bytes`.
void gzip_move(struct gzip *gzip, struct text *bytes);
// Writes the end, and frees it.
void gzip_finish(struct gzip *gzip);
