// Writes a large experiment that is modelled on one rank of a real one.
// Usage: generate MODEL_FILE EXPERIMENT RANKS SAMPLES [CALLS]
//
// Each rank has the model's modules, paths and MPI sums, and draws its samples from those of the
// model's first thread, at a speed of its own. One host takes half as long again for everything.
// With CALLS each rank also has a trace of that many, and the model must have one. That host is
// then late for each call instead, and the sums' times are stretched to the trace's length.
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/sys.h"
#include "base/text.h"
#include "format/budget.h"
#include "format/experiment.h"
#include "format/reader.h"
#include "format/sum_entry.h"
#include "generate_trace.h"

enum {
    RANKS_ON_HOST = 128,
    ODD_HOST = 3,
    PERIOD = NS_PER_MS
};

struct raw_record {
    uint64_t kind;
    struct cursor body, whole;
};

struct model {
    VECTOR(struct raw_record) general, paths;
    VECTOR(uint64_t) sampled; // paths
    uint64_t span;            // from MPI_Init to MPI_Finalize
    struct trace_model trace;
};

struct rank_plan {
    uint32_t rank, ranks;
    uint64_t samples, calls;
};

static uint64_t span_of(const struct raw_record *raw)
{
    struct record_mpi_sums sums;
    if (raw->kind != RECORD_MPI_SUMS || !record_decode(raw->body, RECORD_MPI_SUMS, &sums))
        return 0;
    uint64_t span = 0;
    struct cursor entries = cursor_over(sums.entries.chars, sums.entries.size);
    for (uint64_t key, values[SUM_FIELDS]; sum_entry_next(&entries, &key, values);)
        span += key == SUM_OF_SPAN ? values[SUM_TIME] : 0;
    return span;
}

static void read_chunk(struct model *model, struct chunk chunk)
{
    struct raw_record raw;
    for (const uint8_t *start = chunk.records.at; record_next(&chunk.records, &raw.kind, &raw.body);
         start = chunk.records.at) {
        struct record_sample sample;
        raw.whole = cursor_over(start, (size_t)(chunk.records.at - start));
        if (chunk.stream == STREAM_PROCESS)
            *VECTOR_ADD(&model->general) = raw;
        else if (raw.kind == RECORD_PATH && !chunk.writer)
            *VECTOR_ADD(&model->paths) = raw;
        else if (raw.kind == RECORD_SAMPLE && !chunk.writer &&
                 record_decode_sample(raw.body, &sample) && !sample.source)
            *VECTOR_ADD(&model->sampled) = sample.path;
    }
}

static void copy_record(struct stream *stream, struct cursor whole, uint64_t time)
{
    size_t size = cursor_left(&whole);
    if ((stream->chunk && size <= stream->chunk->capacity - stream->used) ||
        stream_start_chunk(stream, size, time))
        stream_commit(stream, (uint8_t *)memcpy(stream_space(stream), whole.at, size) + size);
}

static void stretch_sums(struct stream *stream, struct cursor body, double stretch, uint64_t start)
{
    struct record_mpi_sums sums;
    if (!record_decode(body, RECORD_MPI_SUMS, &sums))
        return;
    SCOPED(text) stretched = {0};
    struct cursor entries = cursor_over(sums.entries.chars, sums.entries.size);
    for (uint64_t key, values[SUM_FIELDS]; sum_entry_next(&entries, &key, values);) {
        values[SUM_TIME] = (uint64_t)((double)values[SUM_TIME] * stretch);
        uint8_t bytes[SUM_ENTRY_MAX], *end = sum_entry_encode(bytes, key, values);
        text_append(&stretched, (const char *)bytes, (size_t)(end - bytes));
    }
    sums.entries.chars = text_string(&stretched);
    sums.entries.size = stretched.length;
    stream_write(stream, RECORD_MPI_SUMS, &sums, start);
}

// Gives the image's record.
static struct record_image write_general(struct stream *stream, const struct model *model,
                                         struct rank_plan plan)
{
    struct record_image image = {0};
    SCOPED_FREE char *host = string_format("node%04u", plan.rank / RANKS_ON_HOST);
    VECTOR_EACH(raw, &model->general) {
        if (raw->kind == RECORD_IMAGE && record_decode(raw->body, RECORD_IMAGE, &image)) {
            image.host = image.boot_id = bytes_of(host);
            image.pid += plan.rank % RANKS_ON_HOST;
            image.rank = plan.rank + 1;
            image.ranks = plan.ranks;
            stream_write(stream, RECORD_IMAGE, &image, image.time);
        } else if (raw->kind == RECORD_WORLD) {
            stream_write(stream, RECORD_WORLD,
                         &(struct record_world){image.time, plan.rank, plan.ranks}, image.time);
        } else if (raw->kind == RECORD_MPI_SUMS && plan.calls) {
            double stretch = (double)(plan.samples * PERIOD) / (double)MAX(model->span, 1);
            stretch_sums(stream, raw->body, stretch, image.time);
        } else if (raw->kind == RECORD_MODULE || raw->kind == RECORD_SITE ||
                   raw->kind == RECORD_MPI_SUMS) {
            copy_record(stream, raw->whole, image.time);
        }
    }
    return image;
}

// Gives the CPU time.
static uint64_t write_samples(struct stream *stream, const struct model *model,
                              struct rank_plan plan, uint64_t start)
{
    uint64_t random = hash_pair(1, plan.rank), cpu = 0;
    double phase = 0;
    uint64_t period = PERIOD * (980 + random % 41) / 1000;
    period += plan.rank / RANKS_ON_HOST == ODD_HOST ? period / 2 : 0;
    period = plan.calls ? PERIOD : period; // ranks that wait for each other end together
    for (uint64_t i = 0; i < plan.samples; i++) {
        random = hash_pair(random, i);
        cpu += period;
        uint64_t weight = budget_admit(stream->file, &phase, period, period);
        if (!weight)
            continue;
        struct record_sample sample = {
            .path = model->sampled.items[(random >> 8) % model->sampled.count],
            .cpu = plan.rank % RANKS_ON_HOST,
            .weights[WEIGHT_USER] = weight};
        stream_write_sample(stream, &sample, start + cpu);
    }
    return cpu;
}

static void write_run(const char *experiment, struct record_image image, uint64_t end,
                      bool is_traced)
{
    struct data_file file;
    struct stream stream;
    data_file_create(&file, experiment, WRITE_BUFFERED);
    stream_init(&stream, &file, STREAM_PROCESS, 0);
    struct record_run run = {.host = bytes_of("node0000"),
                             .command = {"generated", sizeof "generated"},
                             .requested_rate = image.rate,
                             .rate = image.rate,
                             .time = image.time,
                             .real_time = image.real_time,
                             .interception = INTERCEPT_MPI | (is_traced ? INTERCEPT_TRACE : 0)};
    stream_write(&stream, RECORD_RUN, &run, image.time);
    stream_write(&stream, RECORD_RUN_END, &(struct record_run_end){end}, end);
    stream_seal(&stream);
    data_file_drop(&file);
}

// Returns 0 or an error number.
static int write_rank(const char *experiment, const struct model *model, struct rank_plan plan)
{
    struct data_file file;
    struct stream streams[STREAM_SAMPLES + 1], *samples = &streams[STREAM_SAMPLES];
    data_file_create_for_rank(&file, experiment, WRITE_BUFFERED, plan.rank);
    file.budget = budget_default(plan.ranks);
    for (enum stream_kind kind = STREAM_PROCESS; kind <= STREAM_SAMPLES; kind++)
        stream_init(&streams[kind], &file, kind, 0);
    // Each chunk is a write, so they start large.
    stream_start_chunk(&streams[STREAM_PROCESS], 8 << 10, 0);
    stream_start_chunk(&streams[STREAM_PATHS], 8 << 10, 0);
    struct record_image image = write_general(&streams[STREAM_PROCESS], model, plan);
    VECTOR_EACH(raw, &model->paths)
        copy_record(&streams[STREAM_PATHS], raw->whole, image.time);
    stream_start_chunk(samples, MIN(plan.samples * 13, CHUNK_MAX_SIZE / 2), image.time);
    stream_write(samples, RECORD_THREAD, &(struct record_thread){0, image.time, image.pid},
                 image.time);
    uint64_t cpu = write_samples(samples, model, plan, image.time), end = image.time + cpu;
    stream_write(samples, RECORD_THREAD_CLOCK,
                 &(struct record_thread_clock){0, end, cpu, .samplers = 1 << SAMPLER_PERF}, end);
    if (plan.calls)
        trace_model_write(&model->trace,
                          (struct trace_plan){plan.rank, plan.ranks, plan.calls, image.time, cpu,
                                              plan.rank / RANKS_ON_HOST == ODD_HOST},
                          &streams[STREAM_PROCESS]);
    stream_write(&streams[STREAM_PROCESS], RECORD_IMAGE_END,
                 &(struct record_image_end){end, IMAGE_EXITED, cpu}, end);
    for (enum stream_kind kind = STREAM_PROCESS; kind <= STREAM_SAMPLES; kind++)
        stream_seal(&streams[kind]);
    data_file_drop(&file);
    if (!plan.rank)
        write_run(experiment, image, end, plan.calls);
    return file.error;
}

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 6) {
        fputs("usage: generate MODEL_FILE EXPERIMENT RANKS SAMPLES [CALLS]\n", stderr);
        return 2;
    }
    struct mapped_file file;
    int error = mapped_file_open(&file, argv[1]);
    static struct model model;
    struct chunk_scan scan = {file.bytes, file.size};
    for (struct chunk chunk; chunk_next(&scan, &chunk);)
        if (chunk.stream <= STREAM_SAMPLES)
            read_chunk(&model, chunk);
    VECTOR_EACH(raw, &model.general)
        model.span += span_of(raw);
    if (!model.sampled.count) {
        fprintf(stderr, "generate: %s has no samples; name a rank's data file\n", argv[1]);
        return 1;
    }
    if (argc == 6 && !trace_model_read(&model.trace, argv[1])) {
        fprintf(stderr, "generate: %s has no trace; record with --trace\n", argv[1]);
        return 1;
    }
    mkdir(argv[2], 0777);
    error = error ? error : experiment_mark(argv[2]);
    struct rank_plan plan = {0, (uint32_t)strtoul(argv[3], NULL, 10), strtoull(argv[4], NULL, 10),
                             argc == 6 ? strtoull(argv[5], NULL, 10) : 0};
    for (; !error && plan.rank < plan.ranks; plan.rank++)
        error = write_rank(argv[2], &model, plan);
    if (error)
        fprintf(stderr, "generate: cannot write %s: %s\n", argv[2], strerror(error));
    return error != 0;
}
