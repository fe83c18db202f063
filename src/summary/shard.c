#include "summary/shard.h"

#include <unistd.h>

#include "base/sys.h"
#include "profile/grouping.h"
#include "profile/kernel.h"

enum {
    BUFFER_SIZE = 1 << 20
};

struct shard {
    const struct shard_job *job;
    struct digest digest;
    struct text buffer;
    size_t first_buffered; // of the blocks, whose offsets still count from the buffer's start
    // The current process's, while the profile has the sums.
    __typeof__(((struct profile *)0)->costs) costs;
    __typeof__(((struct profile *)0)->hits) hits;
};

static void flush(struct shard *shard)
{
    struct detail_file *file = shard->job->file;
    struct details *details = &shard->digest.details;
    uint64_t offset = atomic_fetch_add(&file->end, shard->buffer.length);
    if (!shard->digest.error)
        shard->digest.error =
            -sys_write_at(file->fd, shard->buffer.chars, shard->buffer.length, offset);
    for (; shard->first_buffered < details->blocks.count; shard->first_buffered++)
        details->blocks.items[shard->first_buffered].offset += offset;
    shard->buffer.length = 0;
}

static void trade_vectors(struct shard *shard)
{
    struct profile *profile = shard->digest.profile;
    __auto_type costs = shard->costs;
    __auto_type hits = shard->hits;
    shard->costs = profile->costs;
    shard->hits = profile->hits;
    profile->costs = costs;
    profile->hits = hits;
}

static void write_thread(struct shard *shard, const struct grouping *costs,
                         const struct grouping *hits, size_t number)
{
    struct details *details = &shard->digest.details;
    struct text *out = &shard->buffer;
    size_t totals = details->totals.count;
    for (size_t i = 0; i < shard->digest.profile->metrics.count; i++)
        (void)VECTOR_ADD(&details->totals);
    struct detail_block block = {.offset = out->length};
    for (size_t at = costs->starts[number]; at < costs->starts[number + 1]; at++) {
        const struct cost *cost = &shard->costs.items[costs->order[at]];
        if (!cost->weight)
            continue;
        codec_put(out, digest_add_cost(&shard->digest, *cost));
        codec_put(out, cost->weight);
        details->totals.items[totals + cost->metric] += cost->weight;
    }
    block.sizes[DETAIL_COSTS] = (uint32_t)(out->length - block.offset);
    for (size_t at = hits->starts[number]; at < hits->starts[number + 1]; at++) {
        const struct hit *hit = &shard->hits.items[hits->order[at]];
        codec_put(out, digest_add_hit(&shard->digest, *hit));
        codec_put(out, hit->samples);
    }
    block.sizes[DETAIL_HITS] = (uint32_t)(out->length - block.offset) - block.sizes[DETAIL_COSTS];
    block.checksum = details_checksum(text_string(out) + block.offset, out->length - block.offset);
    *VECTOR_ADD(&details->blocks) = block;
    if (out->length >= BUFFER_SIZE)
        flush(shard);
}

static void write_process(struct shard *shard)
{
    struct profile *profile = shard->digest.profile;
    uint32_t first = (uint32_t)shard->digest.details.blocks.count;
    size_t count = profile->threads.count - first;
    VECTOR_EACH(cost, &shard->costs)
        cost->thread -= first;
    VECTOR_EACH(hit, &shard->hits)
        hit->thread -= first;
    SCOPED(grouping) costs = GROUPING_OF(&shard->costs, NULL, count);
    SCOPED(grouping) hits = GROUPING_OF(&shard->hits, NULL, count);
    for (size_t number = 0; number < count; number++)
        write_thread(shard, &costs, &hits, number);
    shard->costs.count = shard->hits.count = 0;
}

static void advance(struct progress *progress, uint64_t bytes)
{
    uint64_t done = atomic_fetch_add(&progress->done, bytes);
    if (progress->show && sys_gettid() == getpid())
        progress->show(done, progress->total + 1);
}

static void add_segment(struct shard *shard)
{
    const struct profile *profile = shard->digest.profile;
    struct segment *segment = VECTOR_ADD(&shard->digest.details.segments);
    segment->file = shard->job->file->number;
    VECTOR_EACH(cost, &profile->costs)
        *VECTOR_ADD(&segment->columns[DETAIL_COSTS]) = cost->thread;
    VECTOR_EACH(hit, &profile->hits)
        *VECTOR_ADD(&segment->columns[DETAIL_HITS]) = hit->thread;
}

struct digest shard_read(const struct shard_job *job, size_t first, size_t end)
{
    struct profile *profile = profile_create();
    struct shard shard = {job, {profile, .file_count = job->file->number + 1}};
    VECTOR_EACH(key, &job->surveyed->kernel.boot_keys)
        kernel_number_boot(profile, *key);
    VECTOR_EACH(world, &job->surveyed->mpi.worlds)
        *VECTOR_ADD(&profile->mpi.worlds) = *world;
    SCOPED(slicer) slicer = {profile}; // for the hits
    SCOPED(intake) intake = {0};
    intake_begin(&intake, profile, job->survey, job->experiment, &slicer);
    for (size_t next; first < end; first = next) {
        trade_vectors(&shard);
        next = intake_add_process(&intake, first);
        trade_vectors(&shard);
        slicer_forget(&slicer);
        write_process(&shard);
        for (size_t i = first; i < next; i++)
            advance(job->progress, job->survey->images.items[i].size);
        shard.digest.has_traces |= profile->mpi.traces.count != 0;
        mpi_data_forget_traces(&profile->mpi);
    }
    flush(&shard);
    add_segment(&shard);
    shard.digest.unsettled = intake.unsettled;
    intake.unsettled = (struct unsettled){0};
    text_drop(&shard.buffer);
    VECTOR_FREE(&shard.costs);
    VECTOR_FREE(&shard.hits);
    return shard.digest;
}
