// What the one-file form holds so that its page can weigh the tree and draw the timeline by itself.
// It is thinned to a size that a browser opens at once, and each function adds a sentence to the
// JSON list `notes` for each way in which it does that.
#pragma once

#include "serve/lanes.h"
#include "serve/reply.h"
#include "serve/traced.h"

// The calls, and each run's weights by call, thread and time. False if calls were left out.
bool stored_write_tree(FILE *stream, struct forest *forest, struct text *notes);
// `traced` may be NULL.
void stored_write_lanes(FILE *stream, const struct lanes *lanes, const struct traced *traced,
                        struct text *notes);

// For those two. Adds `frames`, and the `parents` and `keys` of the calls that have a number, which
// counts from 1 in their order. A key is a row of `frames`.
void stored_add_calls(struct reply *reply, const struct forest *forest, const uint32_t *numbers);
void stored_add_note(struct text *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// The least of 1, 2, 5, 10, 20 and so on that is no less.
uint64_t stored_round_step(uint64_t step);
