// Bounds-checked reading of untrusted little-endian bytes. Signal-safe.
// A read past the end gives 0 and sets `failed` for good, so callers check once, afterwards.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-size fields are copied as is");

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes;
    return (struct cursor){.at = start, .end = size ? start + size : start};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

// Steps over the next `size` bytes and returns a cursor on them.
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    struct cursor part = cursor_over(cursor->at, size);
    cursor->at = part.end;
    return part;
}

// An unsigned integer of 1 to 8 bytes.
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    struct cursor part = cursor_take(cursor, size);
    if (!part.failed && part.at)
        memcpy(&value, part.at, size);
    return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    size_t unused = (64 - 8 * size) % 64;
    return (int64_t)(cursor_unsigned(cursor, size) << unused) >> unused;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    uint64_t value = 0;
    const uint8_t *at = cursor->at, *end = cursor->end;
    if (at && at < end && *at < 0x80)
        return *cursor->at++;
    for (unsigned shift = 0; shift < 64 && at && at < end; shift += 7) {
        uint8_t byte = *at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            cursor->at = at;
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

// The same, with no branch on lengths of up to four bytes, for numbers whose size is unpredictable.
static inline uint64_t cursor_erratic_uleb(struct cursor *cursor)
{
    uint32_t word = UINT32_MAX;
    if (cursor->at && cursor_left(cursor) >= sizeof word)
        memcpy(&word, cursor->at, sizeof word);
    uint32_t ends = ~word & 0x80808080;
    if (!ends)
        return cursor_uleb(cursor);
    word &= ends ^ (ends - 1);
    cursor->at += __builtin_ctz(ends) / 8 + 1;
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_uleb(cursor);
    size_t bits = 7 * (size_t)(cursor->at - start);
    if (bits && bits < 64 && value >> (bits - 1) & 1)
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}
