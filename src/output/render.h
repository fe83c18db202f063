// Writes a table's shown columns. The caller checks the stream for errors.
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "views/table.h"

struct terminal {
    size_t width;
    bool colour;
};

void render_text(FILE *stream, const struct table *table, struct terminal terminal);
// For a table that `is_prose`. Each command that it names gets `arguments`.
void render_findings(FILE *stream, const struct table *table, const char *arguments,
                     struct terminal terminal);
void render_csv(FILE *stream, const struct table *table);
void render_json(FILE *stream, const struct table *table);
// The same with each column's unit, the metrics' wholes, and how many rows a limit left out.
// A row may omit the metrics of which it has 0.
void render_json_for_page(FILE *stream, const struct table *table, bool omits_zeros);
void render_json_value(struct text *out, const struct value *value);
// Adds a value as text shows it.
void render_for_people(struct text *out, const struct value *value);
// Writes a sentence, broken at spaces to fit. Later lines are indented.
void render_paragraph(FILE *stream, const char *sentence, size_t width, size_t indent);
