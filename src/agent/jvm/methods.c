#include "agent/jvm/methods.h"

#include <sys/param.h>

#include "agent/jvm/names.h"
#include "base/fixed_text.h"
#include "base/hash.h"

enum {
    MAX_NAME = 2048,
    HAS_LINES = 1, // in a body's flags
    LONG_STEP = 0xff,
    MAX_LINE_STEPS = 1 << 16,
};

uintptr_t symbol_in_pool(uintptr_t pool, uint32_t index)
{
    return index && index < (uint32_t)peek_int(pool + layout.pool_length)
               ? peek_word(pool + layout.pool_size + index * sizeof(uintptr_t))
               : 0;
}

// Leaves room for what the caller adds.
static void add_symbol(struct fixed_text *text, uintptr_t symbol)
{
    size_t size = symbol ? peek_u16(symbol + layout.symbol_length) : 0;
    size = MIN(size, (text->capacity - text->length - 1) / 2);
    if (size && peek_bytes(text->chars + text->length, symbol + layout.symbol_text, size))
        text->length += size;
    text->chars[text->length] = '\0';
}

bool symbol_is(uintptr_t symbol, const char *text)
{
    char buffer[64];
    struct fixed_text own = fixed_text_in(buffer, sizeof buffer);
    add_symbol(&own, symbol);
    return strcmp(buffer, text) == 0;
}

// 0 where `base` is no address of an object, which spares most faults.
static uintptr_t follow(uintptr_t base, uintptr_t field)
{
    return base >> 16 && base % sizeof base == 0 ? peek_word(base + field) : 0;
}

bool method_read(uintptr_t address, struct method *method)
{
    method->body = follow(address, layout.method_body);
    method->pool = follow(method->body, layout.body_pool);
    method->holder = follow(method->pool, layout.pool_class);
    if (!follow(method->holder, layout.class_name))
        return false;
    method->name = symbol_in_pool(method->pool, peek_u16(method->body + layout.body_name));
    method->code = method->body + layout.body_size;
    method->code_size = peek_u16(method->body + layout.body_code_size);
    return method->name != 0;
}

bool method_is_current(uintptr_t address)
{
    struct method method;
    return method_read(address, &method) &&
           peek_word(method.holder + layout.class_pool) == method.pool;
}

static int next_signed(uintptr_t *stream)
{
    uint32_t zigzag = layout_next_number(stream);
    return (int)(zigzag >> 1 ^ -(zigzag & 1));
}

// The table follows the bytecode. It has steps of both numbers, in no particular order.
static void find_lines(const struct method *method, int bytecode, struct record_named_frame *record)
{
    if (!(peek_u8(method->body + layout.body_flags) & HAS_LINES))
        return;
    uintptr_t stream = method->code + method->code_size;
    int64_t offset = 0, line = 0, nearest = -1;
    for (int i = 0, step; i < MAX_LINE_STEPS && (step = peek_u8(stream++)); i++) {
        offset += step == LONG_STEP ? next_signed(&stream) : step >> 3;
        line += step == LONG_STEP ? next_signed(&stream) : step & 7;
        if (!i)
            record->first_line = record->line = (uint64_t)line;
        if (offset <= bytecode && offset > nearest) {
            nearest = offset;
            record->line = (uint64_t)line;
        }
    }
}

// A hidden class, as of a lambda, ends with its address, which would differ in each run.
static void add_class(struct fixed_text *text, const struct method *method)
{
    add_symbol(text, peek_word(method->holder + layout.class_name));
    const char *address = strstr(text->chars, "+0x");
    if (address)
        text->length = (size_t)(address - text->chars);
}

// A class file has each half of a surrogate pair as three bytes.
static struct bytes as_utf8(struct fixed_text *text)
{
    uint8_t *out = (uint8_t *)text->chars;
    for (const uint8_t *in = out, *end = in + text->length; in < end;) {
        if (end - in < 6 || in[0] != 0xed || in[1] >> 4 != 0xa || in[3] != 0xed) {
            *out++ = *in++;
            continue;
        }
        uint32_t code = 0x10000 + ((in[1] & 15U) << 16 | (in[2] & 63U) << 10 | (in[4] & 15U) << 6 |
                                   (in[5] & 63U));
        *out++ = (uint8_t)(0xf0 | code >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *out++ = (uint8_t)(0x80 | (code >> shift & 63));
        in += 6;
    }
    return (struct bytes){text->chars, (size_t)((char *)out - text->chars)};
}

// The file's path is that of its package, as compilers expect it.
static uint32_t describe(const struct method *method, struct fixed_text *name, size_t class_length,
                         int bytecode, bool is_inlined)
{
    size_t package = class_length;
    while (package && name->chars[package - 1] != '/')
        package--;
    char buffer[MAX_NAME];
    struct fixed_text file = fixed_text_in(buffer, sizeof buffer);
    uintptr_t source = symbol_in_pool(
        method->pool, layout.pool_source    ? peek_u16(method->pool + layout.pool_source)
                      : layout.class_source ? peek_u16(method->holder + layout.class_source)
                                            : 0);
    if (source)
        fixed_text_append(&file, name->chars, package);
    add_symbol(&file, source);
    for (size_t i = 0; i < package; i++)
        if (name->chars[i] == '/')
            name->chars[i] = '.';
    struct record_named_frame record = {.kind = is_inlined ? NAMED_JAVA_INLINE : NAMED_JAVA,
                                        .function = as_utf8(name),
                                        .module = bytes_of("[java]"),
                                        .file = as_utf8(&file)};
    find_lines(method, bytecode, &record);
    return names_intern(record);
}

uint32_t method_frame(const struct method *method, int bytecode, bool is_inlined)
{
    char buffer[MAX_NAME];
    struct fixed_text name = fixed_text_in(buffer, sizeof buffer);
    add_class(&name, method);
    size_t class_length = name.length;
    fixed_text_add(&name, ".");
    add_symbol(&name, method->name);
    // The names are in the key, because another method takes the address of one that was unloaded.
    uint64_t key =
        XXH64(buffer, name.length, hash_pair(method->body, (uint64_t)bytecode * 2 + is_inlined));
    uint32_t number = names_recall(key);
    if (!number && (number = describe(method, &name, class_length, bytecode, is_inlined)))
        names_remember(key, number);
    return number;
}
