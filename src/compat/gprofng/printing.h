// Prints a whole sheet.
#pragma once

#include "compat/gprofng/sheet.h"

// "SUBJECT sorted by metric: ...".
const char *printing_title(struct sheet *sheet, const char *subject);
// As a table, in the study's print mode.
void printing_table(struct sheet *sheet, const char *subject);
// One row as a paragraph, with all that is known of it.
void printing_summary(struct sheet *sheet, uint32_t row);
