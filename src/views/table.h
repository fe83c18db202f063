// A typed table: what every view makes, and every renderer reads.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum value_type {
    VALUE_NULL, // not known
    VALUE_TEXT,
    VALUE_INTEGER,
    VALUE_TIME, // nanoseconds
    VALUE_SHARE,
    VALUE_BOOLEAN,
    VALUE_REAL,         // kept in `share`
    VALUE_NO_WIDTH,     // 0, for code without arithmetic
    VALUE_WIDTH,        // of arithmetic, in bits; text calls 0 "scalar"
    VALUE_FIGURE,       // a real of any size, kept in `share`; text shows three digits
    VALUE_AMOUNT,       // a mean or a difference of counts, kept in `share`
    VALUE_TIME_CHANGE,  // nanoseconds, in two's complement
    VALUE_PRECISE_TIME, // the same, which text does not round to milliseconds
};

struct value {
    enum value_type type;
    // If not 0: one more than the profile's number of the function or module that it names, or of
    // the loop whose line it is. In a change, that it is significant.
    uint32_t item;
    union {
        const char *text;
        uint64_t integer; // also a time or a boolean
        double share;
    };
};

// Tells how to sort a column, and how text may shorten it.
enum column_kind {
    COLUMN_PLAIN,
    COLUMN_RIGID, // is never cut
    COLUMN_FUNCTION,
    COLUMN_PATH,
    COLUMN_CODE,    // keeps its start
    COLUMN_COUNT,   // sorts largest first
    COLUMN_METRIC,  // the same, and text adds its share of `whole`
    COLUMN_DERIVED, // a ratio or the like of metrics; sorts largest first, and does not add up
    COLUMN_BESIDE,  // a statistic of a metric, or the baseline's value
    COLUMN_CHANGE,  // text gives its sign, and marks it if it is significant
    COLUMN_RATIO,   // is preceded by the baseline's value and the change
};

// In which order expendable columns go.
enum worth {
    WORTH_LITTLE,
    WORTH_SOME,
    WORTH_MORE,
    WORTH_MOST,
    WORTHS
};

struct column {
    const char *name;
    enum column_kind kind;
    const char *label; // a shorter heading for text, or NULL
    size_t follows;    // unless it is 0, one more than the column after which it is shown
    uint64_t whole;
    enum worth worth;
    // Unless it is VALUE_NULL, the column is a sum over threads, and --by and --stats treat it much
    // as a metric.
    enum value_type sum_type;
    bool is_own;     // it describes a row, and each part has its own
    bool leads;      // is shown before the others of its sort
    bool internal;   // serves to order the rows, and is never shown
    bool optional;   // text leaves it out unless asked
    bool expendable; // text leaves it out where names or code need the room, unless asked
    bool sparse;     // text leaves it out if it is null in all rows, and shows null as a blank
};

enum note_kind {
    NOTE_HEADING,   // a function, and the file that it is in
    NOTE_GAP,       // something is left out
    NOTE_QUOTATION, // a place, perhaps in an inlined function, and cells for the last two columns
};

// A line that text puts above a row. A table that has any is neither sorted nor limited by weight.
struct note {
    size_t row;
    enum note_kind kind;
    const char *function, *place, *cells[2];
};

// Follows the name of a function whose direct recursion is shown as one row.
#define RECURSION_MARK " [recursive]"
#define INLINE_MARK " [inline]"
#define LOOP_LABEL "loop at "

#define NO_COLUMN SIZE_MAX
// The `item` of a row's first cell, if the row only lends its numbers to one of another table.
#define ROW_IS_SPARE UINT32_MAX

// Strings are borrowed from the profile, or live in `arena`.
struct table {
    const char *view;
    struct arena arena;
    VECTOR(struct column) columns;
    VECTOR(struct value) cells; // row by row
    VECTOR(size_t) shown;       // the columns to render, in order
    size_t depth_column;        // if there is one, the rows are a tree in pre-order
    size_t weight_column;       // if there is one, a limit keeps the heaviest rows, not the first
    size_t sorted_column;       // of the last `table_sort`, if there was one
    VECTOR(struct note) notes;  // in order
    struct {
        size_t column;
        uint64_t whole; // unless it is 0, text marks the rows in which `column` has much of it
    } heat;
    size_t rows_left_out;
    bool has_architectures;       // its code is for several, or for a GPU
    bool is_prose;                // text gives each row as a paragraph
    bool notes_places;            // see `struct series`
    const struct metric *metrics; // the profile's; NULL if it shows none
    const char *title;            // what text says above the rows; may be NULL
    const char *legend;           // what text says below the rows; may be NULL
    VECTOR(const char *) warnings;
};

// NULL gives a null value.
static inline struct value value_text(const char *text)
{
    return (struct value){.type = text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

static inline struct value value_number(enum value_type type, uint64_t number)
{
    return (struct value){.type = type, .integer = number};
}

static inline struct value value_integer(uint64_t integer)
{
    return value_number(VALUE_INTEGER, integer);
}

static inline struct value value_real(double number)
{
    return (struct value){.type = VALUE_REAL, .share = number};
}

// For numbers of which 0 means "not known".
static inline struct value value_if_known(enum value_type type, uint64_t number)
{
    return value_number(number ? type : VALUE_NULL, number);
}

static inline struct value value_share(uint64_t part, uint64_t whole)
{
    return (struct value){.type = whole ? VALUE_SHARE : VALUE_NULL,
                          .share = whole ? (double)part / (double)whole : 0};
}

// NAN if it is no number. Times are seconds.
double value_as_number(const struct value *value);

struct table table_create(const char *view);
// One without rows, notes or warnings that is otherwise like `model`, whose strings it borrows.
struct table table_create_like(const struct table *model);
// Valid until the next column is added.
struct column *table_add_column(struct table *table, const char *name, enum column_kind kind);
// Cells fill the rows from left to right.
void table_add(struct table *table, struct value value);
// It goes above the next row, and is valid until the next note is added.
struct note *table_add_note(struct table *table, enum note_kind kind);
// Keeps a copy, unless it has that warning or `warning` is NULL.
void table_warn(struct table *table, const char *warning);
size_t table_rows(const struct table *table);
bool table_row_is_spare(const struct table *table, size_t row);
const struct value *table_cell(const struct table *table, size_t row, size_t column);
struct error *table_find_column(const struct table *table, const char *name, size_t *column);
// NO_COLUMN if there is none of that name.
size_t table_column(const struct table *table, const char *name);
// Ties go by the metrics, then by the other columns. A tree sorts each node's children.
void table_sort(struct table *table, size_t column);
void table_limit(struct table *table, size_t rows);
void table_drop(struct table *table);
