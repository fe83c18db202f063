// What the commands that print a view share: its options, and its output.
#pragma once

#include "cli/experiments.h"
#include "cli/filters.h"
#include "views/view.h"

enum {
    QUERY_OVERVIEW_ROWS = 15
};

enum query_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};

extern const char *const query_formats[FORMAT_JSON + 1];

// Places in a command's options. It adds --function itself, and may add those after it.
enum {
    QUERY_FORMAT,
    QUERY_LIMIT,
    QUERY_SORT,
    QUERY_COLUMNS,
    QUERY_NO_INLINE,
    QUERY_BLOCKS,
    QUERY_SYNTAX,
    QUERY_ASM,
    QUERY_SOURCE_MAP,
    QUERY_SOURCE_DIR,
    QUERY_FUNCTION,
    QUERY_METRIC,
    QUERY_BOTTOM_UP,
    QUERY_NO_KERNEL,
    QUERY_BY,
    QUERY_STATS,
    QUERY_BASELINE,
    QUERY_FAIL_ABOVE,
    QUERY_WEAK,
    QUERY_FILTERS,
    QUERY_DERIVE = QUERY_FILTERS + FILTER_KINDS + 1
};

#define QUERY_OPTIONS                                                                             \
    [QUERY_FORMAT] = {0, "--format", "FORMAT", "text, csv or json", WORDS_OF(query_formats)},     \
    [QUERY_LIMIT] =                                                                               \
        {'n', "--limit", "N",                                                                     \
         "show N rows, or all if N is 0; by default text shows a screenful, and the others all"}, \
    [QUERY_SORT] = {0, "--sort", "COLUMN",                                                        \
                    "sort by this column, largest first if it is a metric"},                      \
    [QUERY_COLUMNS] = {0, "--columns", "A,B", "show these columns"},                              \
    [QUERY_NO_INLINE] = {0, "--no-inline", NULL,                                                  \
                         "charge inlined code to the function that contains it"},                 \
    [QUERY_BLOCKS] = {0, "--blocks", "KIND",                                                      \
                      "for 'blocks': relaxed (one entry, many exits), strict (one exit) or "      \
                      "stricter (ends at calls too)",                                             \
                      WORDS_OF(block_kind_names)},                                                \
    [QUERY_SYNTAX] = {0, "--syntax", "NAME", "for 'asm' and --asm: att or intel",                 \
                      WORDS_OF(syntax_names)},                                                    \
    [QUERY_ASM] = {0, "--asm", NULL, "for 'source': show each line's instructions under it"},     \
    [QUERY_SOURCE_MAP] = OPTION_SOURCE_MAP, [QUERY_SOURCE_DIR] = OPTION_SOURCE_DIR

// `view` is NULL for the overview.
struct error *query_read(const struct command *command, const struct invocation *call,
                         const struct view *view, enum query_format *format, struct query *query);
// What the view needs for that query.
unsigned query_naming(const struct invocation *call, const struct view *view,
                      const struct query *query);
void query_print_table(const struct table *table, enum query_format format);
void query_print_warnings(const struct table *table, enum query_format format);
