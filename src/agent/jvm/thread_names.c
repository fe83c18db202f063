#include "agent/jvm/thread_names.h"

#include <stdatomic.h>

#include "agent/jvm/methods.h"
#include "base/memory.h"

enum reference {
    REFERENCE_PLAIN,
    REFERENCE_NARROW,
    REFERENCE_COLOURED, // of the generational ZGC
    REFERENCES
};

// Of an array, in bytes.
struct header {
    uintptr_t length, items;
};

static struct {
    enum reference reference;
    struct header header;
    uintptr_t name, text, coder; // offsets in a Thread and a String; Java 8 has no coder
    uint32_t string_class, text_class;
} objects;
static _Atomic bool is_learnt;

static uintptr_t field_in_table(uintptr_t holder, uintptr_t pool, const char *name)
{
    enum {
        ITEMS = 4,
        ENTRY_SIZE = 12,
        NAME = 2,
        OFFSET = 8,
        TAG_BITS = 2
    };
    uintptr_t entry = peek_word(holder + layout.class_fields) + ITEMS;
    for (int left = peek_u16(holder + layout.class_field_count); left--; entry += ENTRY_SIZE)
        if (symbol_is(symbol_in_pool(pool, peek_u16(entry + NAME)), name))
            return peek_u16(entry + OFFSET) >> TAG_BITS;
    return 0;
}

// From Java 21 on.
static uintptr_t field_in_stream(uintptr_t holder, uintptr_t pool, const char *name)
{
    enum {
        ITEMS = 4,
        NAME = 0, // of the numbers that each field has
        OFFSET = 2,
        FLAGS = 4,
        NUMBERS = 5,
        FLAGS_WITH_A_NUMBER = 0x15 // an initial value, a generic type, a contended group
    };
    uintptr_t stream = peek_word(holder + layout.class_field_stream) + ITEMS;
    uint16_t left = (uint16_t)layout_next_number(&stream);
    for (layout_next_number(&stream); left; left--) {
        uint32_t field[NUMBERS];
        for (size_t i = 0; i < NUMBERS; i++)
            field[i] = layout_next_number(&stream);
        if (symbol_is(symbol_in_pool(pool, field[NAME]), name))
            return field[OFFSET];
        for (uint32_t more = field[FLAGS] & FLAGS_WITH_A_NUMBER; more; more &= more - 1)
            layout_next_number(&stream);
    }
    return 0;
}

static uintptr_t find_field(uintptr_t variable, const char *name)
{
    uintptr_t holder = peek_word(variable), pool = peek_word(holder + layout.class_pool);
    return layout.class_field_stream ? field_in_stream(holder, pool, name)
                                     : field_in_table(holder, pool, name);
}

// The lowest of four bits tells how far the address is shifted.
static uintptr_t read_wide(uintptr_t place)
{
    enum {
        FIRST_COLOUR = 12
    };
    uintptr_t value = peek_word(place);
    unsigned colours = value >> FIRST_COLOUR & 15;
    return objects.reference == REFERENCE_COLOURED && colours
               ? value >> (FIRST_COLOUR + 1 + __builtin_ctz(colours))
               : value;
}

static uintptr_t read_reference(uintptr_t object, uintptr_t field)
{
    if (!object || objects.reference != REFERENCE_NARROW)
        return object ? read_wide(object + field) : 0;
    uintptr_t narrow = (uint32_t)peek_int(object + field);
    return narrow ? peek_word(layout.narrow_base) + (narrow << (peek_int(layout.narrow_shift) & 7))
                  : 0;
}

static uintptr_t find_string(uintptr_t thread)
{
    uintptr_t object = peek_word(thread + layout.thread_object);
    if (object && layout.release >= 16) // a handle
        object = read_wide(object);
    return read_reference(object, objects.name);
}

// A compact header has the class in its highest bits.
static uint32_t class_of(uintptr_t object)
{
    uintptr_t length = objects.header.length;
    return length == 8 ? (uint32_t)peek_int(object + 4) >> 10 : (uint32_t)peek_int(object + 8);
}

static void add_character(struct fixed_text *name, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4] = {(char)(more ? 0xff80U >> more | code >> (6 * more) : code)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> (6 * (more - i)) & 63));
    if (name->capacity - name->length > sizeof bytes)
        fixed_text_append(name, bytes, (size_t)more + 1);
}

static void add_text(struct fixed_text *name, uintptr_t string, uintptr_t text)
{
    bool is_wide = !objects.coder || peek_u8(string + objects.coder);
    size_t count = (uint32_t)peek_int(text + objects.header.length) >> (objects.coder && is_wide);
    uintptr_t items = text + objects.header.items;
    for (size_t i = 0; i < count && i < name->capacity; i++) {
        uint32_t code = is_wide ? peek_u16(items + 2 * i) : peek_u8(items + i);
        if (code >> 10 == 0x36 && i + 1 < count && peek_u16(items + 2 * i + 2) >> 10 == 0x37)
            code = 0x10000 + ((code & 1023) << 10 | (peek_u16(items + 2 * ++i) & 1023));
        add_character(name, code && code >> 11 != 0x1b ? code : 0xfffd);
    }
}

// Options and releases vary these layouts; the right pair is the one that reads "main".
void thread_names_learn(uintptr_t first_thread)
{
    static const struct header headers[] = {{12, 16}, {8, 12}, {16, 24}, {16, 20}};
    if (!layout.thread_class || !layout.string_class)
        return;
    objects.name = find_field(layout.thread_class, "name");
    objects.text = find_field(layout.string_class, "value");
    objects.coder = find_field(layout.string_class, "coder");
    for (size_t i = 0; i < REFERENCES * COUNT_OF(headers); i++) {
        objects.reference = (enum reference)(i / COUNT_OF(headers));
        objects.header = headers[i % COUNT_OF(headers)];
        uintptr_t string = find_string(first_thread), text = read_reference(string, objects.text);
        char buffer[16];
        struct fixed_text name = fixed_text_in(buffer, sizeof buffer);
        if (text)
            add_text(&name, string, text);
        if (strcmp(buffer, "main") == 0) {
            objects.string_class = class_of(string);
            objects.text_class = class_of(text);
            is_learnt = true;
            return;
        }
    }
}

bool thread_names_read(uintptr_t thread, struct fixed_text *name)
{
    uintptr_t string = is_learnt ? find_string(thread) : 0;
    if (!string || class_of(string) != objects.string_class)
        return false;
    uintptr_t text = read_reference(string, objects.text);
    if (!text || class_of(text) != objects.text_class)
        return false;
    add_text(name, string, text);
    return name->length && find_string(thread) == string && class_of(text) == objects.text_class &&
           read_reference(string, objects.text) == text;
}
