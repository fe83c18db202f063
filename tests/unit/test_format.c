#include "base/mapped_file.h"
#include "base/memory.h"
#include "format/reader.h"
#include "scratch_file.h"

enum {
    SAMPLES = 3000
};

// Sample i has path i + 1 and time 1000 i.
static struct mapped_file write_samples(enum write_mode mode)
{
    struct data_file file;
    struct stream stream;
    scratch_file_create(&file, mode);
    stream_init(&stream, &file, STREAM_SAMPLES, 7);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        struct record_sample sample = {.path = i + 1};
        sample.weights[i % WEIGHT_SOURCES] = i * i + 1;
        assert_true(stream_write_sample(&stream, &sample, 1000 * i));
    }
    data_file_settle(&file); // leaves the last chunk open, as a killed process does
    struct mapped_file mapping;
    assert_int_equal(mapped_file_open(&mapping, file.path), 0);
    scratch_file_remove(&file);
    return mapping;
}

// Returns how many samples were read as they were written.
static size_t read_samples(const uint8_t *bytes, size_t size, size_t *damaged, size_t *false_ones)
{
    struct chunk_scan scan = {.bytes = bytes, .size = size};
    size_t count = 0;
    *false_ones = 0;
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        uint64_t kind, time = chunk.start_time;
        struct record_sample sample;
        for (struct cursor body;
             record_next(&chunk.records, &kind, &body) && record_decode_sample(body, &sample);) {
            uint64_t i = sample.path - 1;
            time += sample.delay;
            bool right = kind == RECORD_SAMPLE && chunk.writer == 7 && time == 1000 * i &&
                         sample.weights[i % WEIGHT_SOURCES] == i * i + 1;
            count += right;
            *false_ones += !right;
        }
    }
    *damaged = scan.damaged;
    return count;
}

TEST(both_modes_give_back_every_sample)
{
    for (enum write_mode mode = WRITE_MAPPED; mode <= WRITE_BUFFERED; mode++) {
        SCOPED(mapped_file) file = write_samples(mode);
        size_t damaged, false_ones;
        assert_int_equal(read_samples(file.bytes, file.size, &damaged, &false_ones), SAMPLES);
        assert_int_equal(damaged + false_ones, 0);
    }
}

TEST(a_cut_file_gives_what_is_before_the_cut)
{
    SCOPED(mapped_file) file = write_samples(WRITE_MAPPED);
    size_t previous = 0, damaged, false_ones;
    for (size_t size = 1; size < file.size; size += 37) {
        SCOPED_FREE uint8_t *copy = memcpy(NEW_ARRAY(uint8_t, size), file.bytes, size);
        size_t count = read_samples(copy, size, &damaged, &false_ones);
        assert_in_range(count, previous, previous + 37);
        assert_int_equal(false_ones, 0);
        previous = count;
    }
    assert_true(previous > SAMPLES - 37);
}

TEST(a_flipped_bit_costs_one_chunk_and_is_noticed)
{
    SCOPED(mapped_file) file = write_samples(WRITE_MAPPED);
    for (size_t at = 0; at < file.size / 2; at += 13) {
        size_t damaged, false_ones;
        file.bytes[at] ^= 0x10;
        size_t count = read_samples(file.bytes, file.size, &damaged, &false_ones);
        file.bytes[at] ^= 0x10;
        assert_int_equal(false_ones, 0);
        assert_in_range(count, SAMPLES * 7 / 8, SAMPLES);
        assert_int_equal(damaged, count < SAMPLES);
    }
}

TEST(buffered_samples_take_their_paths_and_modules_along)
{
    struct data_file file;
    struct stream streams[STREAM_SAMPLES + 1];
    scratch_file_create(&file, WRITE_BUFFERED);
    for (enum stream_kind kind = STREAM_PROCESS; kind <= STREAM_SAMPLES; kind++)
        stream_init(&streams[kind], &file, kind, kind == STREAM_PROCESS ? 0 : 7);
    size_t counts[STREAM_SAMPLES + 1];
    for (uint64_t i = 1; i <= 100; i++) { // only full chunks are written out
        assert_true(
            stream_write(&streams[STREAM_PROCESS], RECORD_MODULE, &(struct record_module){0}, 0));
        assert_true(stream_write_path(&streams[STREAM_PATHS], i, 0, &i, 1, 0));
        assert_true(stream_write_sample(&streams[STREAM_SAMPLES],
                                        &(struct record_sample){.path = i, .weights = {UINT64_MAX}},
                                        0));

        SCOPED(mapped_file) mapping;
        assert_int_equal(mapped_file_open(&mapping, file.path), 0);
        struct chunk_scan scan = {.bytes = mapping.bytes, .size = mapping.size};
        memset(counts, 0, sizeof counts);
        uint64_t kind;
        for (struct chunk chunk; chunk_next(&scan, &chunk);)
            for (struct cursor body; record_next(&chunk.records, &kind, &body);)
                counts[chunk.stream]++;
        assert_true(counts[STREAM_SAMPLES] <= counts[STREAM_PATHS]);
        assert_true(counts[STREAM_SAMPLES] <= counts[STREAM_PROCESS]);
    }
    assert_true(counts[STREAM_SAMPLES] > 50);
    scratch_file_remove(&file);
}

TEST(paths_come_back_root_first)
{
    const uint64_t frames[] = {frame_make(17, 5), frame_make(17, UINT64_C(1) << 47),
                               frame_make(FRAME_SIGNAL, 0), frame_make(16, 0x1234),
                               frame_make(FRAME_ROOT, STACK_NO_RULE)};
    uint8_t buffer[128];
    size_t size = (size_t)(record_encode_path(buffer, 40, 0, frames, 5) - buffer);
    assert_int_equal(size, record_path_size(40, 0, frames, 5));
    struct cursor chunk = cursor_over(buffer, size), body;
    uint64_t kind;
    assert_true(record_next(&chunk, &kind, &body));
    struct path_reader reader = record_read_paths(body);
    for (uint64_t i = 0; i < 5; i++) {
        assert_true(record_next_path(&reader));
        assert_int_equal(reader.path, 40 + i);
        assert_int_equal(reader.parent, i ? 39 + i : 0);
        assert_int_equal(frame_make(reader.space, reader.address), frames[4 - i]);
    }
    assert_false(record_next_path(&reader));
}

TEST(records_may_gain_and_lack_final_fields)
{
    struct record_notice notice;
    assert_true(record_decode(cursor_over("\1\2\3\4\5", 5), RECORD_NOTICE, &notice));
    assert_int_equal(notice.error, 3);
    assert_true(record_decode(cursor_over("\1\2", 2), RECORD_NOTICE, &notice));
    assert_int_equal(notice.code, 2);
    assert_int_equal(notice.error, 0);
    struct record_thread_name name;
    assert_false(record_decode(cursor_over("\1\2\7abc", 6), RECORD_THREAD_NAME, &name));
}

TEST(both_readers_of_numbers_agree)
{
    for (unsigned continued = 0; continued < 1 << 6; continued++) {
        uint8_t bytes[6];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)((continued >> i & 1) << 7 | (0x7f - 9 * i));
        for (size_t size = 0; size <= sizeof bytes; size++) {
            struct cursor plain = cursor_over(bytes, size), erratic = plain;
            assert_int_equal(cursor_erratic_uleb(&erratic), cursor_uleb(&plain));
            assert_ptr_equal(erratic.at, plain.at);
            assert_int_equal(erratic.failed, plain.failed);
        }
    }
}

RUN_TESTS(CASE(both_readers_of_numbers_agree), CASE(both_modes_give_back_every_sample),
          CASE(a_cut_file_gives_what_is_before_the_cut),
          CASE(a_flipped_bit_costs_one_chunk_and_is_noticed),
          CASE(buffered_samples_take_their_paths_and_modules_along),
          CASE(paths_come_back_root_first), CASE(records_may_gain_and_lack_final_fields))
