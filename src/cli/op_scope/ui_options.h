// The options of op_scope_ui.
#pragma once

#include "cli/command.h"
#include "compat/op_scope/page.h"

enum {
    UI_PRINT,
    UI_BLOCKS,
    UI_INSTRUCTIONS,
    UI_BLOCK_KIND,
    UI_COLUMN,
    UI_FLOPPER,
    UI_OFFSET,
    UI_TOTALS,
    UI_STATS,
    UI_ACROSS,
    UI_PERCENT,
    UI_CAPTURE,
    UI_DERIVED,
    UI_QUALIFIER,
    UI_PORT,
    UI_NO_OPEN,
    UI_VERSION,
    UI_HEIGHT,
    UI_WIDTH,
    UI_WARNINGS,
    UI_DEMANGLER,
    UI_OPTIONS
};

extern const struct option ui_options[];

#define UI_NO_COLUMN UINT64_MAX

// Zero is empty. It borrows from the invocation.
struct ui_request {
    struct arena arena;
    VECTOR(struct op_shift) shifts;
    VECTOR(const char *) flopper_files;
    struct op_style style;
    uint64_t column;
    enum split across;
    bool prints_routines, prints_totals, prints_statistics, captures, opens_viewer;
    bool has_no_colour;
};

// As `command_parse`, but -h is a height, and the options that are gone are refused.
struct error *ui_options_parse(const struct command *command, char **arguments,
                               struct invocation *call);
// Says which of the given ones are no longer needed.
struct error *ui_options_read(const struct invocation *call, struct ui_request *request);
void ui_request_drop(struct ui_request *request);
