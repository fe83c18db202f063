// The runs as op_scope shows them: a column for each event on each thread.
#pragma once

#include "compat/op_scope/legend.h"
#include "profile/parts.h"

// Each is loaded by itself, since only some runs' CPU time stands for an event.
struct op_run {
    char *experiment; // borrowed
    struct op_legend legend;
    struct profile *profile; // owned
    uint64_t *totals;        // by thread and metric
    bool has_ranks;
};

struct op_column {
    size_t number;
    const struct op_run *run;
    const struct op_event *event;
    uint32_t metric, thread;
    uint64_t bucket; // the weight of one count
};

// Zero is empty.
struct op_sheet {
    VECTOR(struct op_run) runs;
    VECTOR(struct op_column) columns; // by event, rank, process and thread
    VECTOR(char *) warnings;
};

// Call it once the runs are loaded. An event that several measured is taken from the latest.
struct error *op_sheet_arrange(struct op_sheet *sheet);
// Keeps each text once.
void op_sheet_warn(struct op_sheet *sheet, const char *warning);
void op_sheet_drop(struct op_sheet *sheet);

// Its first part is the column's thread.
struct parts op_column_part(const struct op_column *column);
uint64_t op_column_weight(const struct op_column *column);
// To the nearest.
uint64_t op_column_count(const struct op_column *column, uint64_t weight);
bool op_column_is_time(const struct op_column *column);
