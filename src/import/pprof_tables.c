#include "import/pprof_tables.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/protobuf.h"
#include "binary/names.h"
#include "format/module_id.h"
#include "format/pprof.h"

enum {
    MAX_LINES = 1024,        // of a location, since each use of it costs as many steps
    MAX_ITEM_SIZE = 1 << 10, // of a mapping or a function, which have only a few numbers
};

bool pprof_tables_expect(struct pprof_tables *tables, bool holds, const char *damage)
{
    if (!holds && !tables->damage)
        tables->damage = damage;
    return !tables->damage;
}

static void add_item(struct pprof_tables *tables, struct protobuf_field field)
{
    uint64_t numbers[PPROF_ID + 1];
    bool is_location = field.number == PPROF_LOCATION;
    uint32_t fresh = (uint32_t)(is_location ? tables->locations.count : tables->messages.count);
    if (!pprof_tables_expect(tables,
                             protobuf_read_numbers(field.bytes, numbers, COUNT_OF(numbers)) &&
                                 (is_location || cursor_left(&field.bytes) <= MAX_ITEM_SIZE),
                             PPROF_BROKEN) ||
        !pprof_tables_expect(
            tables,
            map_intern(&tables->ids, (uint32_t)field.number, numbers[PPROF_ID], fresh) == fresh,
            "two items have the same ID"))
        return;
    if (is_location)
        VECTOR_ADD(&tables->locations)->message = field.bytes;
    else
        *VECTOR_ADD(&tables->messages) = field.bytes;
}

void pprof_tables_read(struct pprof_tables *tables, struct cursor file)
{
    for (struct protobuf_field field; !tables->damage && protobuf_next(&file, &field);) {
        if (field.number == PPROF_STRING)
            *VECTOR_ADD(&tables->strings) =
                (struct bytes){(const char *)field.bytes.at, cursor_left(&field.bytes)};
        else if (field.number >= PPROF_MAPPING && field.number <= PPROF_FUNCTION)
            add_item(tables, field);
        pprof_tables_expect(tables, field.has_bytes || field.number > PPROF_STRING, PPROF_BROKEN);
        pprof_tables_expect(tables, tables->strings.count + tables->ids.count < IMPORTED_MAX_ITEMS,
                            "its tables have too many entries");
    }
    pprof_tables_expect(tables, !file.failed, PPROF_BROKEN);
    pprof_tables_expect(tables, tables->strings.count && !tables->strings.items[0].size,
                        "its table of strings is missing");
}

struct bytes pprof_tables_string(struct pprof_tables *tables, uint64_t index)
{
    bool is_there =
        pprof_tables_expect(tables, index < tables->strings.count, "a string is missing") &&
        pprof_tables_expect(tables, tables->strings.items[index].size <= IMPORTED_MAX_NAME,
                            "a name has over 256 KiB");
    return is_there ? tables->strings.items[index] : bytes_of("");
}

// All are 0 if there is no such item.
static bool read_item(const struct pprof_tables *tables, uint32_t kind, uint64_t id,
                      uint64_t *numbers, size_t count)
{
    uint32_t index = map_find(&tables->ids, kind, id);
    bool is_there = index < tables->messages.count;
    protobuf_read_numbers(is_there ? tables->messages.items[index] : (struct cursor){0}, numbers,
                          count);
    return is_there;
}

// Empty unless it is in hexadecimal, as a GNU build ID is.
static struct bytes decode_id(struct arena *arena, struct bytes hex)
{
    if (hex.size % 2 || hex.size / 2 > MODULE_ID_MAX)
        return (struct bytes){0};
    char *bytes = arena_alloc(arena, hex.size / 2 + 1);
    for (size_t i = 0; i < hex.size; i++) {
        int digit = tolower((unsigned char)hex.chars[i]);
        if (!isxdigit(digit))
            return (struct bytes){0};
        bytes[i / 2] =
            (char)((uint8_t)bytes[i / 2] << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10));
    }
    return (struct bytes){bytes, hex.size / 2};
}

static bool starts_with(struct bytes text, const char *prefix)
{
    return bytes_are((struct bytes){text.chars, MIN(text.size, strlen(prefix))}, prefix);
}

// Some writers leave that to the reader.
static struct bytes demangle(struct arena *arena, struct bytes name)
{
    enum {
        MAX_SYMBOL = 4096
    };
    if (!starts_with(name, "_Z") || name.size > MAX_SYMBOL)
        return name;
    SCOPED(text) symbol = {0};
    text_append(&symbol, name.chars, name.size);
    SCOPED_FREE char *plain =
        name_demangle(symbol.chars, name_origin_length(symbol.chars, &(bool){0}), false);
    return bytes_of(arena_string(arena, plain));
}

static void read_line(struct pprof_tables *tables, struct cursor message,
                      struct record_named_frame *frame)
{
    uint64_t line[PPROF_LINE_FIELDS], function[PPROF_FUNCTION_FIELDS];
    pprof_tables_expect(tables, protobuf_read_numbers(message, line, COUNT_OF(line)), PPROF_BROKEN);
    bool is_there =
        read_item(tables, PPROF_FUNCTION, line[PPROF_LINE_FUNCTION], function, COUNT_OF(function));
    pprof_tables_expect(tables, is_there || !line[PPROF_LINE_FUNCTION], "a function is missing");
    struct bytes name = pprof_tables_string(tables, function[PPROF_FUNCTION_NAME]),
                 symbol = pprof_tables_string(tables, function[PPROF_FUNCTION_SYSTEM_NAME]);
    bool differ = name.size && symbol.size &&
                  (name.size != symbol.size || memcmp(name.chars, symbol.chars, name.size) != 0);
    frame->function = demangle(&tables->profile->arena, name.size ? name : symbol);
    frame->distinction = differ ? XXH3_64bits(symbol.chars, symbol.size) : 0;
    frame->file = pprof_tables_string(tables, function[PPROF_FUNCTION_FILE]);
    frame->line = line[PPROF_LINE_NUMBER];
    frame->first_line = function[PPROF_FUNCTION_FIRST_LINE];
}

// As Sonde names code without a symbol, but by the offset in the file.
static struct bytes name_by_address(struct arena *arena, struct bytes path, uint64_t offset)
{
    const char *slash = path.size ? memrchr(path.chars, '/', path.size) : NULL;
    size_t start = slash ? (size_t)(slash + 1 - path.chars) : 0;
    return bytes_of(arena_format(arena, "%.*s%s0x%" PRIx64, (int)MIN(path.size - start, NAME_MAX),
                                 path.chars + start, path.size ? "+" : "", offset));
}

static void read_location(struct pprof_tables *tables, struct pprof_location *location)
{
    struct imported *profile = tables->profile;
    uint64_t own[PPROF_LOCATION_FIELDS], mapping[PPROF_MAPPING_FIELDS];
    protobuf_read_numbers(location->message, own, COUNT_OF(own));
    bool is_there =
        read_item(tables, PPROF_MAPPING, own[PPROF_LOCATION_MAPPING], mapping, COUNT_OF(mapping));
    pprof_tables_expect(tables, is_there || !own[PPROF_LOCATION_MAPPING], "a mapping is missing");
    struct record_named_frame frame = {
        .module = pprof_tables_string(tables, mapping[PPROF_MAPPING_FILE]),
        .id = decode_id(&profile->arena,
                        pprof_tables_string(tables, mapping[PPROF_MAPPING_BUILD_ID]))};
    bool in_kernel = starts_with(frame.module, "[kernel");
    struct cursor lines[MAX_LINES], rest = location->message;
    size_t count = 0;
    for (struct protobuf_field field; protobuf_next(&rest, &field);)
        if (field.number == PPROF_LOCATION_LINE &&
            pprof_tables_expect(tables,
                                count < MAX_LINES && tables->frames.count < IMPORTED_MAX_ITEMS,
                                "its locations have too many lines"))
            lines[count++] = field.bytes;
    if (!count)
        lines[count++] = (struct cursor){0};
    location->first = (uint32_t)tables->frames.count;
    for (; location->count < count; location->count++) {
        read_line(tables, lines[count - 1 - location->count], &frame);
        frame.kind = in_kernel ? NAMED_KERNEL : location->count ? NAMED_INLINE : NAMED_CALL;
        location->lacks_names |= !frame.function.size;
        if (!frame.function.size)
            frame.function =
                name_by_address(&profile->arena, frame.module,
                                own[PPROF_LOCATION_ADDRESS] - mapping[PPROF_MAPPING_START] +
                                    mapping[PPROF_MAPPING_OFFSET]);
        *VECTOR_ADD(&tables->frames) = imported_frame(profile, frame);
    }
}

const struct pprof_location *pprof_tables_location(struct pprof_tables *tables, uint64_t id)
{
    uint32_t index = map_find(&tables->ids, PPROF_LOCATION, id);
    if (!pprof_tables_expect(tables, index != NONE, "a location is missing"))
        return NULL;
    struct pprof_location *location = &tables->locations.items[index];
    if (!location->count)
        read_location(tables, location);
    return tables->damage ? NULL : location;
}

void pprof_tables_drop(struct pprof_tables *tables)
{
    VECTOR_FREE(&tables->strings);
    VECTOR_FREE(&tables->messages);
    VECTOR_FREE(&tables->locations);
    VECTOR_FREE(&tables->frames);
    map_drop(&tables->ids);
}
