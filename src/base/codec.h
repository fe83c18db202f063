// Writes values as bytes, or reads them back, by one description of their layout. What is read
// may be damaged: that sets `in.failed`, and gives zeros from then on.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/text.h"
#include "base/vector.h"

// Zero writes.
struct codec {
    struct arena *arena; // for the strings that are read; NULL to write
    struct cursor in;
    struct text out;
};

static inline struct codec codec_reader(const void *bytes, size_t size, struct arena *arena)
{
    return (struct codec){arena, cursor_over(bytes, size)};
}

void codec_put(struct text *out, uint64_t number);

// Each takes the value to write, and gives that or the one that it has read.

static inline uint64_t codec_number(struct codec *codec, uint64_t number)
{
    if (codec->arena)
        return cursor_uleb(&codec->in);
    codec_put(&codec->out, number);
    return number;
}

// One below `limit`, or UINT32_MAX if that `may_be_none`.
uint32_t codec_index(struct codec *codec, uint32_t index, size_t limit, bool may_be_none);
// Of items that take a byte or more each.
size_t codec_count(struct codec *codec, size_t count);
const char *codec_string(struct codec *codec, const char *string);
const char *codec_string_or_null(struct codec *codec, const char *string);
void codec_bytes(struct codec *codec, void *bytes, size_t size);
void *codec_plain(struct codec *codec, void *items, size_t *count, size_t *capacity, size_t size);
void codec_drop(struct codec *codec);

#define CODE(codec, field) ((field) = (__typeof__(field))codec_number(codec, (uint64_t)(field)))
#define CODE_INDEX(codec, field, limit) ((field) = codec_index(codec, field, limit, false))
#define CODE_INDEX_OR_NONE(codec, field, limit) ((field) = codec_index(codec, field, limit, true))
#define CODE_STRING(codec, field) ((field) = codec_string(codec, field))
#define CODE_STRING_OR_NULL(codec, field) ((field) = codec_string_or_null(codec, field))

// Runs over a vector's items from `first` on, which a reader adds. ITEM_at is the index.
#define CODE_EACH_FROM(codec, item, vector, first)                                                \
    for (size_t item##_at = (first),                                                              \
                item##_end = item##_at + codec_count(codec, (vector)->count - item##_at);         \
         item##_at < item##_end; item##_at++)                                                     \
        for (__typeof__(*(vector)->items) *(item) = (codec)->arena ? VECTOR_ADD(vector)           \
                                                                   : &(vector)->items[item##_at]; \
             item; (item) = NULL)
#define CODE_EACH(codec, item, vector) CODE_EACH_FROM(codec, item, vector, 0)
// A vector of items that hold no pointer, as they lie in memory. A reader replaces what is there.
#define CODE_PLAIN(codec, vector)                                                                 \
    ((vector)->items = codec_plain(codec, (vector)->items, &(vector)->count, &(vector)->capacity, \
                                   VECTOR_ITEM_SIZE(vector)))
#define CODE_POOL(codec, pool) (CODE_PLAIN(codec, &(pool)->all), CODE_PLAIN(codec, &(pool)->unused))
