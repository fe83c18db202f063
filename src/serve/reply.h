// Writes the members of a JSON object that holds tables.
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "views/table.h"

// Zero but for `stream` is an object that has yet to begin.
struct reply {
    FILE *stream;
    bool has_begun;
    bool omits_zeros; // of metrics, in the rows of its tables
};

// The caller then writes the value.
FILE *reply_begin_member(struct reply *reply, const char *name);
void reply_add_table(struct reply *reply, const char *name, const struct table *table);
// NULL is null.
void reply_add_text(struct reply *reply, const char *name, const char *text);
void reply_add_value(struct reply *reply, const char *name, struct value value);
void reply_add_count(struct reply *reply, const char *name, uint64_t count);
// Of the items that `list` has, with their commas.
void reply_add_array(struct reply *reply, const char *name, const struct text *list);
void reply_end(struct reply *reply);

// Each adds an item to such a list.
void reply_list_number(struct text *list, uint64_t number);
void reply_list_text(struct text *list, const char *text);

// A stream that adds to `text` until it is closed.
FILE *reply_open_text(struct text *text);
