#include "base/utf8.h"

#include <iconv.h>
#include <string.h>

size_t utf8_decode(const char *at, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)at;
    size_t length = *bytes < 0x80   ? 1
                    : *bytes < 0xc0 ? 0
                    : *bytes < 0xe0 ? 2
                    : *bytes < 0xf0 ? 3
                    : *bytes < 0xf8 ? 4
                                    : 0;
    *code = length > 1 ? *bytes & (0x7FU >> length) : *bytes;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

bool utf8_from_wide(struct arena *arena, const uint8_t **bytes, size_t *size)
{
    if (*size < 2 || (memcmp(*bytes, "\xff\xfe", 2) != 0 && memcmp(*bytes, "\xfe\xff", 2) != 0))
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    size_t room = 2 * *size;
    char *in = (char *)*bytes, *start = arena_alloc(arena, room), *out = start;
    bool is_whole = iconv(converter, &in, size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    *bytes = (const uint8_t *)start;
    *size = (size_t)(out - start);
    return is_whole;
}
