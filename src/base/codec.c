#include "base/codec.h"

enum {
    MAX_NUMBER = 10 // bytes
};

void codec_put(struct text *out, uint64_t number)
{
    char spare[MAX_NUMBER];
    bool has_room = out->capacity > out->length + MAX_NUMBER;
    char *start = has_room ? out->chars + out->length : spare, *at = start;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    if (has_room)
        out->length += (size_t)(at - start);
    else
        text_append(out, spare, (size_t)(at - start));
}

uint32_t codec_index(struct codec *codec, uint32_t index, size_t limit, bool may_be_none)
{
    index = (uint32_t)codec_number(codec, (uint32_t)(index + 1)) - 1;
    if (index < limit || (may_be_none && index == UINT32_MAX) || !codec->arena)
        return index;
    cursor_fail(&codec->in);
    return 0;
}

size_t codec_count(struct codec *codec, size_t count)
{
    count = codec_number(codec, count);
    if (!codec->arena || count <= cursor_left(&codec->in))
        return count;
    cursor_fail(&codec->in);
    return 0;
}

static const char *read_string(struct codec *codec)
{
    size_t size = codec_count(codec, 0);
    return arena_copy(codec->arena, cursor_take(&codec->in, size).at, size);
}

const char *codec_string(struct codec *codec, const char *string)
{
    if (codec->arena)
        return read_string(codec);
    text_append(&codec->out, string, codec_count(codec, strlen(string)));
    return string;
}

const char *codec_string_or_null(struct codec *codec, const char *string)
{
    if (codec->arena)
        return codec_number(codec, 0) ? read_string(codec) : NULL;
    codec_number(codec, string != NULL);
    return string ? codec_string(codec, string) : NULL;
}

void codec_bytes(struct codec *codec, void *bytes, size_t size)
{
    if (!size)
        return;
    if (!codec->arena) {
        text_append(&codec->out, bytes, size);
        return;
    }
    struct cursor part = cursor_take(&codec->in, size);
    if (part.failed)
        memset(bytes, 0, size);
    else
        memcpy(bytes, part.at, size);
}

void *codec_plain(struct codec *codec, void *items, size_t *count, size_t *capacity, size_t size)
{
    *count = codec_count(codec, *count);
    if (*count > *capacity) {
        *capacity = *count;
        items = memory_resize(items, *count, size);
    }
    codec_bytes(codec, items, *count * size);
    return items;
}

void codec_drop(struct codec *codec)
{
    text_drop(&codec->out);
}
