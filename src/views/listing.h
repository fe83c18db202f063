// The machine code of the function that a view like `asm` is about.
#pragma once

#include "binary/disassembly.h"
#include "views/view.h"

#define LISTING_MARKS "* marks 5% or more of the time listed, and ** 20%. "

// One compiled function. An inlined subject, or one with clones, lies in several.
struct listing {
    uint32_t function;
    struct structure *structure;
    const struct flow *flow;
    struct weights weights; // for each of its operations
};

typedef void listing_visitor(const struct view_context *context, const struct listing *listing,
                             void *argument);

// Visits each that holds the subject and has samples.
struct error *listing_each(const struct view_context *context, listing_visitor *visit,
                           void *argument);
// The same for a subject that `subject_find` has chosen.
void listing_each_of(const struct view_context *context, const bool *chosen, listing_visitor *visit,
                     void *argument);
// The weights of `count` operations from `first` on, as the only place.
struct weights listing_sum(const struct listing *listing, size_t first, size_t count);
// Whether those need no row: a part is only asked for the ones that have weight.
bool listing_skips(const struct view_context *context, const struct listing *listing, size_t first,
                   size_t count);

// For `asm` and `source`.

// Whether lines go between the rows. Those need the rows in order, and the usual columns.
bool listing_has_notes(const struct view_context *context);
void listing_add_heading(const struct view_context *context, uint32_t function, const char *place);
// Adds `text`, the function's columns and the metrics, by which hot rows are marked.
struct metric_columns listing_add_last_columns(const struct view_context *context);
struct error *listing_pick_syntax(const struct view_context *context, enum syntax *syntax);
