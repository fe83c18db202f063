#include "profile/mpi_calls.h"

#include <sys/param.h>

#include "format/sum_entry.h"
#include "profile/slicer.h"

// A filter keeps fractions.
struct partial_traffic {
    uint32_t thread, to;
    double count, bytes;
};

static void add_traffic(const struct construct_reading *reading, uint64_t to, const uint64_t *sums,
                        double share)
{
    struct image_mpi *own = &reading->image->mpi;
    uint32_t index = map_intern(&own->index, reading->thread, to, (uint32_t)own->traffic.count);
    if (index == own->traffic.count)
        *VECTOR_ADD(&own->traffic) = (struct partial_traffic){reading->thread, (uint32_t)to};
    own->traffic.items[index].count += share * (double)sums[SUM_COUNT];
    own->traffic.items[index].bytes += share * (double)sums[SUM_BYTES];
}

static void add_entry(const struct construct_reading *reading, uint64_t key, const uint64_t *sums,
                      double share)
{
    uint64_t type = key % (1 << SUM_TYPE_BITS), number = key >> SUM_TYPE_BITS;
    if (type == SUM_OF_PEER && number < reading->file->world.size)
        add_traffic(reading, number, sums, share);
    uint32_t construct =
        type == SUM_OF_SPAN ? constructs_without_call(reading->profile, CONSTRUCT_MPI)
        : type == SUM_OF_SITE
            ? map_find(&reading->image->constructs.numbers, 0, MPI_FIRST_SITE + number)
            : NONE;
    if (construct != NONE)
        constructs_add_sums(reading, construct,
                            (uint64_t[TALLY_FIELDS]){[MPI_TALLY_COUNT] = sums[SUM_COUNT],
                                                     [MPI_TALLY_TIME] = sums[SUM_TIME],
                                                     [MPI_TALLY_BYTES] = sums[SUM_BYTES]},
                            share);
}

bool mpi_calls_read_sums(const struct construct_reading *reading,
                         const struct record_mpi_sums *record)
{
    struct cursor entries = cursor_over(record->entries.chars, record->entries.size);
    double share = constructs_kept_share(reading, record->time, record->duration);
    for (uint64_t key, sums[SUM_FIELDS]; sum_entry_next(&entries, &key, sums);)
        add_entry(reading, key, sums, share);
    return !entries.failed;
}

void mpi_calls_read_ticks(struct image_mpi *own, const struct record_ticks *record)
{
    own->first_ticks = own->first_ticks.time ? own->first_ticks : *record;
    own->last_ticks = *record;
}

void mpi_calls_read_rest(const struct construct_reading *reading, const struct live_sum *sum)
{
    const struct record_ticks *first = &reading->image->mpi.first_ticks,
                              *last = &reading->image->mpi.last_ticks;
    uint64_t rest[SUM_FIELDS];
    for (int field = 0; field < SUM_FIELDS; field++) {
        uint64_t value = sum->values[field];
        rest[field] = value - MIN(sum->written[field], value);
    }
    double pace = last->ticks > first->ticks
                      ? (double)(last->time - first->time) / (double)(last->ticks - first->ticks)
                      : 0;
    rest[SUM_TIME] = (uint64_t)MIN((double)rest[SUM_TIME] * pace, 0x1p53);
    add_entry(reading, sum->key, rest, constructs_kept_share(reading, last->time, 0));
}

void mpi_calls_add_instant(struct profile *profile, struct instant instant)
{
    if (profile->mpi.keeps_instants && instant.weight)
        *VECTOR_ADD(&profile->mpi.instants.held) = instant;
}

static void add_trace(struct profile *profile, struct image *image, const struct survey *survey,
                      const struct image_file *file, const uint32_t *threads)
{
    struct traced_image *trace = VECTOR_ADD(&profile->mpi.traces);
    *trace = (struct traced_image){{arena_string(&profile->arena, file->path), file->rank,
                                    survey_clock(survey, file),
                                    trace_index_outline(profile->mpi.index, file->path)},
                                   file->world_index,
                                   (uint32_t)profile->processes.count - 1,
                                   image->constructs.numbers,
                                   .is_loaded = threads != NULL};
    image->constructs.numbers = (struct map){0};
    for (size_t i = 0; threads && i < image->threads.count; i++)
        map_intern(&trace->threads, 0, image->threads.items[i].start.thread, threads[i]);
}

static void note_kept_times(struct profile *profile, const struct image *image,
                            const struct image_file *file, const uint32_t *threads)
{
    if (!filter_has(&profile->filter, FILTER_TIME) && !filter_has(&profile->filter, FILTER_MARK))
        return;
    while (profile->mpi.kept_times.count < profile->threads.count)
        (void)VECTOR_ADD(&profile->mpi.kept_times);
    for (size_t i = 0; i < image->threads.count; i++)
        slicer_add_kept_times(image->slicer, file, image->threads.items[i].start.thread,
                              &profile->mpi.kept_times.items[threads[i]]);
}

void mpi_calls_add(struct profile *profile, struct image *image, const struct survey *survey,
                   const struct image_file *file, const uint32_t *threads)
{
    struct mpi_data *data = &profile->mpi;
    VECTOR_EACH(part, &image->mpi.traffic) {
        struct traffic whole = {threads[part->thread], part->to,
                                (uint64_t)MIN(part->count + 0.5, 0x1p63),
                                (uint64_t)MIN(part->bytes + 0.5, 0x1p63)};
        if (whole.count)
            *VECTOR_ADD(&data->traffic) = whole;
    }
    for (size_t i = image->mpi.first_instant; i < data->instants.held.count; i++) {
        struct instant *instant = &data->instants.held.items[i];
        instant->thread = threads[instant->thread];
        instant->time =
            (int64_t)MIN(survey_run_time(survey, file, (uint64_t)instant->time), UINT64_C(1) << 60);
        instant->weight = MIN(instant->weight, UINT64_C(1) << 50);
    }
    if (data->keeps_instants || data->replays)
        note_kept_times(profile, image, file, threads);
    if (file->has_events && file->world.size)
        add_trace(profile, image, survey, file, threads);
    if (file->rank != NONE && file->speaks_for_rank)
        *VECTOR_ADD(&data->clocks) = (struct rank_clock){(uint32_t)profile->processes.count - 1,
                                                         file->clock_line, file->clock_source};
}

bool mpi_calls_keeps(const struct profile *profile, uint32_t thread, int64_t time)
{
    return thread >= profile->mpi.kept_times.count ||
           ranges_hold(&profile->mpi.kept_times.items[thread], (uint64_t)MAX(time, 0),
                       &(uint64_t){0});
}

const char *mpi_calls_absence(const struct profile *profile)
{
    unsigned interception = profile->sync.interception;
    if (interception & INTERCEPT_NO_MPI)
        return "it was recorded with --no-mpi; record without that";
    if (!(interception & INTERCEPT_MPI) && profile->facts.imported)
        return "an imported profile has only stacks; use 'sonde record'";
    if (!(interception & INTERCEPT_MPI))
        return "an earlier version of Sonde recorded it; record it again";
    if (profile->facts.samplers & 1 << SAMPLER_EXTERNAL)
        return "the external sampler, which serves static programs and --pid, only samples; link "
               "the program dynamically, and start it under Sonde";
    return "the program made none, or has MPI linked statically";
}

void image_mpi_drop(struct image_mpi *own)
{
    map_drop(&own->index);
    VECTOR_FREE(&own->traffic);
}

void mpi_data_forget_traces(struct mpi_data *data)
{
    VECTOR_EACH(trace, &data->traces) {
        map_drop(&trace->constructs);
        map_drop(&trace->threads);
    }
    data->traces.count = 0;
}

void mpi_data_drop(struct mpi_data *data)
{
    clock_pairs_drop(&data->clock_file);
    mpi_data_forget_traces(data);
    VECTOR_EACH(times, &data->kept_times)
        ranges_drop(times);
    VECTOR_FREE(&data->worlds);
    VECTOR_FREE(&data->traffic);
    VECTOR_FREE(&data->waits);
    VECTOR_FREE(&data->pooled_waits);
    instants_drop(&data->instants);
    trace_index_destroy(data->index);
    VECTOR_FREE(&data->traces);
    VECTOR_FREE(&data->clocks);
    VECTOR_FREE(&data->kept_times);
}
