#include "summary/analysis.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/sys.h"
#include "base/wide.h"
#include "profile/load.h"

enum {
    FILE_COST = 16 << 10, // opening one takes as long as reading this many bytes
    SHARD_SIZE = 32 << 20,
    MAX_SHARDS_EACH = 8 // thread, so that none is idle for long at the end
};

struct analysis {
    const struct analysis_request *request;
    const struct team *team;
    char *name; // the experiment's, with the mark
    struct shelf own_shelf, *shelf;
    struct inventory inventory; // with that name
    struct scans scans;
    struct survey survey;
    struct digest digest; // of all that this rank has read or got, in the survey's profile
    struct arena arena;
};

static void analysis_drop(struct analysis *analysis)
{
    free(analysis->name);
    shelf_drop(&analysis->own_shelf);
    inventory_drop(&analysis->inventory);
    scans_drop(&analysis->scans);
    survey_drop(&analysis->survey);
    digest_drop(&analysis->digest);
    profile_destroy(analysis->digest.profile);
    arena_deinit(&analysis->arena);
}

static void share_inventory(struct analysis *analysis)
{
    const struct analysis_request *request = analysis->request;
    SCOPED(codec) out = {0};
    if (!analysis->team->rank) {
        codec_number(&out, analysis->shelf->identity);
        inventory_code(&out, request->inventory, NULL);
    }
    team_broadcast(analysis->team, &out.out);
    struct codec in = codec_reader(out.out.chars, out.out.length, &analysis->arena);
    CODE(&in, analysis->shelf->identity);
    inventory_code(&in, &analysis->inventory, analysis->name);
}

// `ends` has the work up to and with each item. Gives the first item of a part.
static size_t find_border(const uint64_t *ends, size_t first, size_t end, size_t part, size_t parts)
{
    if (first == end || !part || part == parts)
        return part ? end : first;
    uint64_t before = first ? ends[first - 1] : 0;
    uint64_t work = before + wide_scale(ends[end - 1] - before, part, parts);
    return first + vector_rank(ends + first, end - first, sizeof *ends, 0, work);
}

static void code_scans(struct codec *codec, void *scans)
{
    scans_code(codec, scans);
}

static void scan_files(struct analysis *analysis)
{
    const struct inventory *inventory = &analysis->inventory;
    const struct team *team = analysis->team;
    size_t count = inventory->stamps.count, rank = (size_t)team->rank, size = (size_t)team->size;
    scans_take(&analysis->scans, analysis->name, &inventory->files, count * rank / size,
               count * (rank + 1) / size);
    if (team->size == 1)
        return;
    team_reduce(team, code_scans, &analysis->scans, &analysis->arena);
    SCOPED(codec) out = {0};
    if (!team->rank)
        scans_code(&out, &analysis->scans);
    team_broadcast(team, &out.out);
    if (!team->rank)
        return;
    scans_drop(&analysis->scans);
    analysis->scans = (struct scans){0};
    struct codec in = codec_reader(out.out.chars, out.out.length, &analysis->arena);
    scans_code(&in, &analysis->scans);
}

struct reading {
    struct shard_job job;
    size_t *borders;
    struct digest *digests;
};

static size_t start_of_process(const struct survey *survey, size_t image)
{
    while (image && image < survey->images.count &&
           image_file_continues(&survey->images.items[image - 1], &survey->images.items[image]))
        image++;
    return image;
}

static void read_shard(void *context, size_t index)
{
    struct reading *reading = context;
    reading->digests[index] =
        shard_read(&reading->job, reading->borders[index], reading->borders[index + 1]);
}

static void absorb(struct digest *digest, struct digest *later)
{
    digest_join(digest, later);
    digest_drop(later);
    profile_destroy(later->profile);
}

static void read_own_part(struct analysis *analysis, struct detail_file *file)
{
    const struct survey *survey = &analysis->survey;
    size_t count = survey->images.count, rank = (size_t)analysis->team->rank,
           size = (size_t)analysis->team->size;
    SCOPED_FREE uint64_t *ends = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = (i ? ends[i - 1] : 0) + survey->images.items[i].size + FILE_COST;
    size_t first = start_of_process(survey, find_border(ends, 0, count, rank, size)),
           end = start_of_process(survey, find_border(ends, 0, count, rank + 1, size));
    struct progress progress = {.show = rank ? NULL : analysis->request->show_progress};
    for (size_t i = first; i < end; i++)
        progress.total += survey->images.items[i].size;
    size_t width = parallel_width();
    size_t shards = width * MIN(progress.total / SHARD_SIZE / width + 1, MAX_SHARDS_EACH);
    SCOPED_FREE size_t *borders = NEW_ARRAY(size_t, shards + 1);
    SCOPED_FREE struct digest *digests = NEW_ARRAY(struct digest, shards);
    for (size_t i = 0; i <= shards; i++)
        borders[i] = start_of_process(survey, find_border(ends, first, end, i, shards));
    parallel_for(
        shards, read_shard,
        &(struct reading){
            {survey, analysis->digest.profile, analysis->name, file, &progress}, borders, digests});
    for (size_t i = 0; i < shards; i++)
        absorb(&analysis->digest, &digests[i]);
    if (progress.show)
        progress.show(1, 1);
}

static void code_digest(struct codec *codec, void *digest)
{
    if (!codec->arena) {
        digest_code(codec, digest);
        return;
    }
    struct digest later = {profile_create()};
    digest_code(codec, &later);
    absorb(digest, &later);
}

static void read_processes(struct analysis *analysis)
{
    SCOPED_FREE char *path = shelf_detail_path(analysis->shelf, (uint32_t)analysis->team->rank);
    struct detail_file file = {sys_open(path, O_WRONLY | O_CREAT | O_EXCL),
                               (uint32_t)analysis->team->rank};
    struct digest *digest = &analysis->digest;
    if (file.fd >= 0)
        read_own_part(analysis, &file);
    int error = file.fd < 0 ? -file.fd : close(file.fd) ? errno : 0;
    digest->error = digest->error ? digest->error : error;
    team_reduce(analysis->team, code_digest, digest, &analysis->arena);
}

static int by_thread(const void *a, const void *b)
{
    return COMPARE(((const struct late_cost *)a)->thread, ((const struct late_cost *)b)->thread);
}

static void settle_short_processes(struct digest *digest, struct intake *intake)
{
    struct profile *profile = digest->profile;
    struct details *details = &digest->details;
    size_t sums = profile->costs.count;
    intake->unsettled = digest->unsettled;
    digest->unsettled = (struct unsettled){0};
    intake_settle(intake);
    size_t count = profile->costs.count - sums;
    SCOPED_FREE struct cost *costs = NEW_ARRAY(struct cost, count);
    for (size_t i = 0; i < count; i++)
        costs[i] = profile->costs.items[sums + i];
    profile->costs.count = sums;
    for (const struct cost *cost = costs; cost < costs + count; cost++) {
        *VECTOR_ADD(&details->late) =
            (struct late_cost){cost->thread, cost->weight, digest_add_cost(digest, *cost)};
        details->totals.items[cost->thread * profile->metrics.count + cost->metric] += cost->weight;
    }
    VECTOR_SORT(&details->late, by_thread);
}

static struct error *analyse(struct analysis *analysis, int *write_error)
{
    const struct analysis_request *request = analysis->request;
    struct profile *profile = analysis->digest.profile;
    bool is_first = !analysis->team->rank;
    share_inventory(analysis);
    scan_files(analysis);
    SCOPED(fingerprint) fingerprint =
        is_first ? fingerprint_take(request->inventory, &analysis->scans) : (struct fingerprint){0};
    // All ranks come to the same result here, so none is left waiting.
    TRY(survey_read(&analysis->survey, profile, analysis->name, &analysis->inventory.files,
                    &analysis->scans));
    SCOPED(intake) intake = {0};
    intake_begin(&intake, profile, &analysis->survey, analysis->name, NULL);
    read_processes(analysis);
    if (!is_first)
        return NULL;
    if (!analysis->digest.error) {
        settle_short_processes(&analysis->digest, &intake);
        load_end_run(&intake, 0);
        constructs_sort(profile);
    }
    *write_error = analysis->digest.error ? analysis->digest.error
                                          : shelf_publish(request->shelf, analysis->name,
                                                          &fingerprint, &analysis->digest);
    return NULL;
}

struct error *analysis_run(const struct analysis_request *request, int *write_error)
{
    SCOPED(analysis) analysis = {request, request->team,
                                 string_format("%s" SHELF_NAME_MARK, request->experiment),
                                 shelf_of(request->experiment), .digest = {profile_create()}};
    analysis.shelf = request->shelf ? request->shelf : &analysis.own_shelf;
    *write_error = 0;
    struct error *error = analyse(&analysis, write_error);
    SCOPED_FREE char *message =
        error ? shelf_rename(error->message, analysis.name, request->experiment) : NULL;
    error_destroy(error);
    if (*write_error)
        return error_failure("cannot write the summary into %s: %s; make room there, or let 'sonde "
                             "report' work without one",
                             request->shelf->directory, strerror(*write_error));
    return message && !request->team->rank ? error_failure("%s", message) : NULL;
}
