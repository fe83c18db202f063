// An entry of RECORD_MPI_SUMS: a key, and then the value of each field. Signal-safe.
#pragma once

#include "base/cursor.h"
#include "format/mpi.h"
#include "format/records.h"

enum {
    SUM_ENTRY_MAX = (1 + SUM_FIELDS) * VARINT_MAX // bytes
};

// Gives the end of what it wrote.
static inline uint8_t *sum_entry_encode(uint8_t *out, uint64_t key, const uint64_t *values)
{
    out = record_encode_number(out, key);
    for (int field = 0; field < SUM_FIELDS; field++)
        out = record_encode_number(out, values[field]);
    return out;
}

// False at the end, and at a torn entry, which also marks the cursor as failed.
static inline bool sum_entry_next(struct cursor *entries, uint64_t *key, uint64_t *values)
{
    if (!cursor_left(entries))
        return false;
    *key = cursor_uleb(entries);
    for (int field = 0; field < SUM_FIELDS; field++)
        values[field] = cursor_uleb(entries);
    return !entries->failed;
}
