// Keeps users' text text. Names and paths may hold any bytes.
#pragma once

#include "base/text.h"

// Adds valid UTF-8 with no control characters: any other byte becomes "\xNN".
void escape_printable(struct text *out, const char *string);
// Adds a quoted JSON string. A byte that is not UTF-8 becomes the four characters "\xNN".
void escape_json(struct text *out, const char *string);
// Adds printable text for an element or an attribute of XML or HTML.
void escape_markup(struct text *out, const char *string);
// Adds a CSV field, which a spreadsheet will not take for a formula.
void escape_csv(struct text *out, const char *string);
// The same for any delimiter.
void escape_csv_quoted(struct text *out, const char *string);

// These take the result of `escape_printable`.

// In terminal columns.
size_t escape_width(const char *printable);
// Cuts it to `width` columns, with "..." in the place of what goes. `head` of them stay at the
// start, at most, and the rest at the end.
void escape_cut(struct text *printable, size_t width, size_t head);
