#include "format/records.h"

const char *const sampler_names[SAMPLER_KINDS] = {"auto", "sigtrap", "perf", "timer", "external"};

// A record's struct is its fields in order, so a letter a field describes it.
#define LETTER_NUMBER(field) "n"
#define LETTER_BYTES(field) "b"
static const char *const layouts[] = {
#define X(number, NAME, name) [number] = RECORD_##NAME##_FIELDS(LETTER_NUMBER, LETTER_BYTES),
    RECORD_TYPES(X)
#undef X
};

static size_t field_size(char letter)
{
    return letter == 'n' ? sizeof(uint64_t) : sizeof(struct bytes);
}

// Counts bytes, and stores them too if it has a place for them.
struct encoder {
    uint8_t *out;
    size_t size;
};

static inline void put_number(struct encoder *encoder, uint64_t number)
{
    for (;; number >>= 7) {
        if (encoder->out)
            encoder->out[encoder->size] = (uint8_t)(number < 0x80 ? number : number | 0x80);
        encoder->size++;
        if (number < 0x80)
            return;
    }
}

uint8_t *record_encode_number(uint8_t *out, uint64_t number)
{
    struct encoder encoder = {.out = out};
    put_number(&encoder, number);
    return out + encoder.size;
}

static size_t put_fields(struct encoder encoder, enum record_kind kind, const char *field)
{
    for (const char *letter = layouts[kind]; *letter; field += field_size(*letter++)) {
        if (*letter == 'n') {
            put_number(&encoder, *(const uint64_t *)field);
            continue;
        }
        const struct bytes *bytes = (const struct bytes *)field;
        put_number(&encoder, bytes->size);
        if (encoder.out && bytes->size)
            memcpy(encoder.out + encoder.size, bytes->chars, bytes->size);
        encoder.size += bytes->size;
    }
    return encoder.size;
}

static struct encoder put_prefix(uint8_t *out, enum record_kind kind, size_t body_size)
{
    struct encoder encoder = {.out = out};
    put_number(&encoder, kind);
    put_number(&encoder, body_size);
    return encoder;
}

size_t record_size(enum record_kind kind, const void *record)
{
    size_t body_size = put_fields((struct encoder){0}, kind, record);
    return put_prefix(NULL, kind, body_size).size + body_size;
}

uint8_t *record_encode(uint8_t *out, enum record_kind kind, const void *record)
{
    size_t body_size = put_fields((struct encoder){0}, kind, record);
    return out + put_fields(put_prefix(out, kind, body_size), kind, record);
}

uint8_t *record_encode_sample(uint8_t *out, const struct record_sample *sample)
{
    _Static_assert(RECORD_SAMPLE_MAX < 0x80, "the length takes one byte");
    struct encoder encoder = {.out = out + 2};
    put_number(&encoder, sample->delay);
    put_number(&encoder, sample->path);
    put_number(&encoder, sample->cpu);
    for (unsigned source = 0; source < WEIGHT_SOURCES; source++) {
        if (sample->weights[source]) {
            put_number(&encoder, source);
            put_number(&encoder, sample->weights[source]);
        }
    }
    if (sample->source) {
        put_number(&encoder, sample->source);
        put_number(&encoder, sample->count);
    }
    out[0] = RECORD_SAMPLE;
    out[1] = (uint8_t)encoder.size;
    return encoder.out + encoder.size;
}

static size_t put_path(struct encoder encoder, uint64_t first, uint64_t parent,
                       const uint64_t *frames, size_t count)
{
    put_number(&encoder, first);
    put_number(&encoder, first - parent);
    for (uint64_t previous = frame_make(FRAME_ROOT, 0); count; previous = frames[count]) {
        uint64_t frame = frames[--count];
        if (frame_space(frame) == frame_space(previous)) {
            int64_t step = (int64_t)(frame - previous);
            put_number(&encoder, ((uint64_t)step << 1 ^ (uint64_t)(step >> 63)) << 1);
        } else {
            put_number(&encoder, frame_space(frame) << 1 | 1);
            put_number(&encoder, frame_address(frame));
        }
    }
    return encoder.size;
}

size_t record_path_size(uint64_t first, uint64_t parent, const uint64_t *frames, size_t count)
{
    size_t body_size = put_path((struct encoder){0}, first, parent, frames, count);
    return put_prefix(NULL, RECORD_PATH, body_size).size + body_size;
}

uint8_t *record_encode_path(uint8_t *out, uint64_t first, uint64_t parent, const uint64_t *frames,
                            size_t count)
{
    size_t body_size = put_path((struct encoder){0}, first, parent, frames, count);
    return out + put_path(put_prefix(out, RECORD_PATH, body_size), first, parent, frames, count);
}

bool record_next(struct cursor *chunk, uint64_t *kind, struct cursor *body)
{
    if (!cursor_left(chunk))
        return false;
    *kind = cursor_uleb(chunk);
    *body = cursor_take(chunk, cursor_uleb(chunk));
    if (*kind == 0) // zeros, where a write did not arrive
        cursor_fail(chunk);
    return !chunk->failed;
}

bool record_decode(struct cursor body, enum record_kind kind, void *record)
{
    char *field = record;
    for (const char *letter = layouts[kind]; *letter; field += field_size(*letter++)) {
        uint64_t number = cursor_left(&body) ? cursor_uleb(&body) : 0;
        if (*letter == 'n') {
            *(uint64_t *)field = number;
        } else {
            struct cursor bytes = cursor_take(&body, number);
            *(struct bytes *)field = (struct bytes){(const char *)bytes.at, cursor_left(&bytes)};
        }
    }
    return !body.failed;
}

bool record_decode_sample(struct cursor body, struct record_sample *sample)
{
    *sample = (struct record_sample){0};
    sample->delay = cursor_uleb(&body);
    sample->path = cursor_uleb(&body);
    sample->cpu = cursor_uleb(&body);
    while (cursor_left(&body)) {
        uint64_t source = cursor_uleb(&body), weight = cursor_uleb(&body);
        if (source < WEIGHT_SOURCES) {
            sample->weights[source] = weight;
        } else if (source >= SOURCE_FIRST_EVENT ||
                   (source >= SOURCE_BLOCKED && source <= SOURCE_IDLE)) {
            sample->source = source;
            sample->count = weight;
        }
    }
    return !body.failed;
}

struct path_reader record_read_paths(struct cursor body)
{
    struct path_reader reader = {.body = body};
    reader.path = cursor_uleb(&reader.body);
    reader.parent = reader.path - cursor_uleb(&reader.body);
    return reader;
}

bool record_next_path(struct path_reader *reader)
{
    if (!cursor_left(&reader->body))
        return false;
    if (reader->started)
        reader->parent = reader->path++;
    reader->started = true;
    uint64_t head = cursor_uleb(&reader->body), value = head >> 1;
    if (head & 1) {
        reader->space = value;
        reader->address = cursor_uleb(&reader->body);
    } else {
        reader->address += value >> 1 ^ -(value & 1);
    }
    return !reader->body.failed;
}
