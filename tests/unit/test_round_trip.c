// Whatever is written, in any mix of streams, flushes and seals, is read back equal.
// Each stream's records come from a seed of its own, from which the reading makes them again.
#include <sys/param.h>

#include "base/mapped_file.h"
#include "base/memory.h"
#include "format/reader.h"
#include "scratch_file.h"

enum {
    SEEDS = 40,
    MAX_STREAMS = 24,
    MAX_STEPS = 2000,
    MAX_STRING = 3000,
};

// A 64-bit linear congruential generator, with the weak low bits folded away.
static uint64_t next(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed ^ *seed >> 29;
}

// Of every length, and often on the edge between two.
static uint64_t any_number(uint64_t *seed)
{
    uint64_t limit = UINT64_MAX >> next(seed) % 64, choice = next(seed) % 8;
    return choice == 0 ? limit : choice == 1 ? limit + 1 : next(seed) & limit;
}

static struct bytes any_bytes(uint64_t *seed)
{
    static char pool[2 * MAX_STRING];
    for (uint64_t i = pool[0] ? sizeof pool : 0, filler = 1; i < sizeof pool; i++)
        pool[i] = (char)(i ? next(&filler) : 1);
    size_t limit = next(seed) % 16 ? 20 : MAX_STRING;
    const char *start = pool + next(seed) % MAX_STRING;
    return (struct bytes){start, next(seed) % limit};
}

union fields {
#define X(number, NAME, name) struct record_##name name;
    RECORD_TYPES(X)
#undef X
};

static const enum record_kind kinds[] = {
#define X(number, NAME, name) RECORD_##NAME,
    RECORD_TYPES(X)
#undef X
};

struct any_record {
    enum record_kind kind;
    union fields fields;
    struct record_sample sample;
    uint64_t first, parent, frames[RECORD_PATH_MAX_FRAMES];
    size_t frame_count;
};

struct source {
    uint64_t seed, time, count;
};

static void make_fields(uint64_t *seed, enum record_kind kind, union fields *fields)
{
#define MAKE_NUMBER(field) record->field = any_number(seed);
#define MAKE_BYTES(field) record->field = any_bytes(seed);
#define X(number, NAME, name)                           \
    if (kind == (number)) {                             \
        struct record_##name *record = &fields->name;   \
        RECORD_##NAME##_FIELDS(MAKE_NUMBER, MAKE_BYTES) \
    }
    RECORD_TYPES(X)
#undef X
}

static void make_record(struct source *source, struct any_record *record)
{
    uint64_t *seed = &source->seed, choice = next(seed) % 4;
    source->time += any_number(seed) >> 24;
    source->count++;
    if (choice == 0) {
        record->kind = kinds[next(seed) % COUNT_OF(kinds)];
        make_fields(seed, record->kind, &record->fields);
    } else if (choice == 1) {
        record->kind = RECORD_PATH;
        record->first = any_number(seed);
        record->parent = any_number(seed);
        size_t limit = next(seed) % 8 ? 8 : RECORD_PATH_MAX_FRAMES;
        record->frame_count = 1 + next(seed) % limit;
        for (uint64_t i = 0, space = 0; i < record->frame_count; i++) {
            space = next(seed) % 3 ? space : any_number(seed) & UINT16_MAX;
            record->frames[i] = frame_make(space, any_number(seed));
        }
    } else {
        record->kind = RECORD_SAMPLE;
        record->sample.path = any_number(seed);
        record->sample.cpu = any_number(seed);
        for (int i = 0; i < WEIGHT_SOURCES; i++)
            record->sample.weights[i] = next(seed) % 2 ? any_number(seed) : 0;
    }
}

static void write_one(struct stream *stream, struct source *source)
{
    struct any_record record = {0};
    make_record(source, &record);
    if (record.kind == RECORD_SAMPLE)
        assert_true(stream_write_sample(stream, &record.sample, source->time));
    else if (record.kind == RECORD_PATH)
        assert_true(stream_write_path(stream, record.first, record.parent, record.frames,
                                      record.frame_count, source->time));
    else
        assert_true(stream_write(stream, record.kind, &record.fields, source->time));
}

static void compare_bytes(struct bytes found, struct bytes expected)
{
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(found.chars, expected.chars, expected.size);
}

static void compare_fields(struct cursor body, const struct any_record *record)
{
    union fields fields;
    assert_true(record_decode(body, record->kind, &fields));
#define COMPARE_NUMBER(field) assert_int_equal(found->field, expected->field);
#define COMPARE_BYTES(field) compare_bytes(found->field, expected->field);
#define X(number, NAME, name)                                                               \
    if (record->kind == (number)) {                                                         \
        const struct record_##name *found = &fields.name, *expected = &record->fields.name; \
        RECORD_##NAME##_FIELDS(COMPARE_NUMBER, COMPARE_BYTES)                               \
    }
    RECORD_TYPES(X)
#undef X
}

static void compare_paths(struct cursor body, const struct any_record *record)
{
    struct path_reader reader = record_read_paths(body);
    for (size_t i = 0; i < record->frame_count; i++) {
        uint64_t frame = record->frames[record->frame_count - 1 - i];
        assert_true(record_next_path(&reader));
        assert_int_equal(reader.path, record->first + i);
        assert_int_equal(reader.parent, i ? record->first + i - 1 : record->parent);
        assert_int_equal(reader.space, frame_space(frame));
        assert_int_equal(reader.address, frame_address(frame));
    }
    assert_false(record_next_path(&reader) || reader.body.failed);
}

static void compare_chunk(struct chunk *chunk, struct source *source)
{
    uint64_t kind, time = chunk->start_time;
    for (struct cursor body; record_next(&chunk->records, &kind, &body);) {
        struct any_record record = {0};
        struct record_sample sample;
        make_record(source, &record);
        assert_int_equal(kind, record.kind);
        if (kind == RECORD_SAMPLE) {
            assert_true(record_decode_sample(body, &sample));
            time += sample.delay;
            assert_int_equal(time, source->time);
            record.sample.delay = sample.delay;
            assert_memory_equal(&sample, &record.sample, sizeof sample);
        } else if (kind == RECORD_PATH) {
            compare_paths(body, &record);
        } else {
            compare_fields(body, &record);
        }
    }
    assert_false(chunk->records.failed);
}

static struct source source_of(uint64_t seed, uint64_t stream)
{
    return (struct source){.seed = seed << 32 | stream};
}

// Unless it was just settled, a buffered file may lack the last records of a stream.
static void compare_file(const struct data_file *file, uint64_t seed, const struct source *written,
                         uint64_t settled_size)
{
    SCOPED(mapped_file) mapping;
    assert_int_equal(mapped_file_open(&mapping, file->path), 0);
    struct source read[MAX_STREAMS];
    uint32_t sequences[MAX_STREAMS] = {0};
    for (int i = 0; i < MAX_STREAMS; i++)
        read[i] = source_of(seed, (uint64_t)i);
    struct chunk_scan scan = {.bytes = mapping.bytes, .size = mapping.size};
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        assert_in_range(chunk.writer, 0, MAX_STREAMS - 1);
        assert_int_equal(chunk.stream, chunk.writer % 3);
        assert_int_equal(chunk.sequence, sequences[chunk.writer]++);
        compare_chunk(&chunk, &read[chunk.writer]);
    }
    assert_int_equal(scan.damaged, 0);
    assert_true(MIN(scan.unbroken, scan.size) >= settled_size);
    bool is_whole = settled_size || file->mode == WRITE_MAPPED;
    for (int i = 0; i < MAX_STREAMS; i++)
        assert_in_range(read[i].count, is_whole ? written[i].count : 0, written[i].count);
}

static void write_and_read(enum write_mode mode, uint64_t seed)
{
    struct data_file file;
    struct stream streams[MAX_STREAMS];
    struct source sources[MAX_STREAMS];
    scratch_file_create(&file, mode);
    for (uint32_t i = 0; i < MAX_STREAMS; i++) {
        stream_init(&streams[i], &file, (enum stream_kind)(i % 3), i);
        sources[i] = source_of(seed, i);
    }
    uint64_t dice = ~seed, count = 1 + next(&dice) % MAX_STREAMS;
    for (uint64_t steps = next(&dice) % MAX_STEPS; steps; steps--) {
        uint64_t i = next(&dice) % count, choice = next(&dice) % 1000;
        if (choice < 2)
            compare_file(&file, seed, sources, choice ? data_file_settle(&file) : 0);
        else if (choice < 12)
            assert_true(stream_start_chunk(&streams[i], next(&dice) % 5000, sources[i].time));
        else if (choice < 22)
            stream_seal(&streams[i]);
        else if (choice < 50)
            stream_flush(&streams[i]);
        else
            write_one(&streams[i], &sources[i]);
    }
    compare_file(&file, seed, sources, 0); // as a killed process leaves it
    compare_file(&file, seed, sources, data_file_settle(&file));
    scratch_file_remove(&file);
}

TEST(mapped_files_give_back_what_was_written)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        write_and_read(WRITE_MAPPED, seed);
}

TEST(buffered_files_give_back_what_was_written)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        write_and_read(WRITE_BUFFERED, seed);
}

RUN_TESTS(CASE(mapped_files_give_back_what_was_written),
          CASE(buffered_files_give_back_what_was_written))
