// The wire format of protocol buffers, as far as pprof's needs it.
#pragma once

#include "base/cursor.h"
#include "base/text.h"

struct protobuf_field {
    uint64_t number;
    bool has_bytes;
    uint64_t value;      // 0 if it has bytes
    struct cursor bytes; // a string, a message or packed numbers; else empty
};

// False at the end; `message->failed` tells damage.
bool protobuf_next(struct cursor *message, struct protobuf_field *field);
// Gives `values` the last number in each field below `count`, or 0. False if it is damaged.
bool protobuf_read_numbers(struct cursor message, uint64_t *values, size_t count);

// Leaves out 0, which is what a missing field means.
void protobuf_put_number(struct text *out, unsigned number, uint64_t value);
// Empties `message`, for the next.
void protobuf_move_message(struct text *out, unsigned number, struct text *message);
