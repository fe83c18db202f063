#include "summary/trace_store.h"

#include <errno.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/sys.h"
#include "profile/load.h"
#include "profile/world_trace.h"
#include "summary/shelf.h"

#define NAME "trace"
#define VERSION "sonde trace index 1 " SONDE_VERSION

// The file has the checkpoints, then the rest of the index, and then this.
struct trailer {
    uint64_t start, checksum; // of that rest
};

struct making {
    struct profile *profile;
    struct trace_index *index;
    const struct summary_hooks *hooks;
    int fd, error;
    uint64_t size;
};

static void adopt_files(struct trace_index *index, struct inventory *inventory)
{
    index->files = inventory->files;
    inventory->files = (struct file_list){0};
    for (uint32_t i = 0; i < index->files.paths.count; i++) {
        const char *path = index->files.paths.items[i];
        map_intern(&index->by_path, 0, XXH3_64bits(path, strlen(path)), i);
    }
}

static bool read_index(struct trace_index *index, struct arena *arena, const char *experiment,
                       const struct inventory *inventory)
{
    SCOPED(shelf) shelf = shelf_of(experiment);
    SCOPED_FREE char *path = string_format("%s/" NAME, shelf.directory);
    struct trailer trailer;
    if (mapped_file_open(&index->file, path) || index->file.size < sizeof trailer)
        return false;
    size_t end = index->file.size - sizeof trailer;
    memcpy(&trailer, index->file.bytes + end, sizeof trailer);
    if (trailer.start > end ||
        XXH3_64bits(index->file.bytes + trailer.start, end - trailer.start) != trailer.checksum)
        return false;
    struct codec codec =
        codec_reader(index->file.bytes + trailer.start, end - trailer.start, arena);
    if (strcmp(codec_string(&codec, NULL), VERSION) != 0)
        return false;
    SCOPED(fingerprint) fingerprint = {0};
    fingerprint_code(&codec, &fingerprint);
    if (!fingerprint_fits(&fingerprint, inventory))
        return false;
    trace_index_code(&codec, index);
    mapped_file_evict(&index->file, 0, index->file.size);
    return !codec.in.failed && index->scans.each.count == inventory->stamps.count;
}

bool trace_store_read(struct profile *profile, const char *experiment, struct inventory *inventory)
{
    struct trace_index *index = NEW(struct trace_index);
    if (!read_index(index, &profile->arena, experiment, inventory)) {
        trace_index_destroy(index);
        return false;
    }
    index->is_complete = true;
    adopt_files(index, inventory);
    profile->mpi.index = index;
    return true;
}

static void append(struct making *making, const void *bytes, size_t size)
{
    if (!making->error)
        making->error = -sys_write_at(making->fd, bytes, size, making->size);
    making->size += size;
}

static void add_checkpoint(void *context, int64_t reached, const struct text *state)
{
    struct making *making = context;
    struct world_index *world = &making->index->worlds.items[making->index->worlds.count - 1];
    *VECTOR_ADD(&world->checkpoints) = (struct checkpoint){
        reached, making->size, state->length, XXH3_64bits(state->chars, state->length)};
    append(making, state->chars, state->length);
    if (making->hooks->show_progress && reached > 0 &&
        (uint64_t)reached < making->profile->facts.wall)
        making->hooks->show_progress((uint64_t)reached, making->profile->facts.wall);
}

static void read_outline(void *context, size_t place)
{
    struct trace_index *index = context;
    if (index->scans.each.items[place].has_events)
        outline_read(&index->outlines.items[place], index->files.paths.items[place]);
}

static void replay_worlds(struct making *making)
{
    for (uint32_t i = 0; i < making->profile->mpi.worlds.count; i++) {
        SCOPED(world_trace) trace = world_trace_of(making->profile, i);
        struct world_index *world = VECTOR_ADD(&making->index->worlds);
        world->key = trace_index_key(&trace.request);
        world->result = replay_run(&trace.request,
                                   &(struct replay_observer){making, .checkpoint = add_checkpoint,
                                                             .takes_any_order = true});
    }
    if (making->hooks->show_progress)
        making->hooks->show_progress(1, 1);
}

static struct error *write_index(struct making *making, const char *experiment,
                                 struct inventory *inventory)
{
    struct profile *profile = making->profile;
    struct trace_index *index = making->index = profile->mpi.index = NEW(struct trace_index);
    size_t count = inventory->stamps.count;
    scans_take(&index->scans, experiment, &inventory->files, 0, count);
    SCOPED(fingerprint) fingerprint = fingerprint_take(inventory, &index->scans);
    adopt_files(index, inventory);
    while (index->outlines.count < count)
        (void)VECTOR_ADD(&index->outlines);
    parallel_for(count, read_outline, index);
    profile->mpi.replays = true;
    profile->mpi.reading = READING_NO_IMAGE;
    TRY(profile_load(profile, (char *const *)&experiment, 1));
    replay_worlds(making);
    SCOPED(codec) codec = {0};
    codec_string(&codec, VERSION);
    fingerprint_code(&codec, &fingerprint);
    trace_index_code(&codec, index);
    struct trailer trailer = {making->size, XXH3_64bits(codec.out.chars, codec.out.length)};
    codec_bytes(&codec, &trailer, sizeof trailer);
    append(making, codec.out.chars, codec.out.length);
    return NULL;
}

struct error *trace_store_make(const char *experiment, const struct summary_hooks *hooks)
{
    SCOPED(shelf) shelf = shelf_of(experiment);
    SCOPED(inventory) inventory = {0};
    SCOPED(profile) *profile = profile_create();
    struct making making = {profile, .hooks = hooks,
                            .error = shelf_prepare(&shelf, hooks->tell_of_rival)};
    TRY(inventory_take(&inventory, experiment));
    if (trace_store_read(profile, experiment, &inventory))
        return NULL;
    if (!making.error && (making.fd = shelf_open_draft(&shelf, NAME)) < 0)
        making.error = -making.fd;
    if (!making.error) {
        struct error *error = write_index(&making, experiment, &inventory);
        making.error = shelf_close_draft(&shelf, NAME, making.fd, error ? EIO : making.error);
        TRY(error);
    }
    return making.error ? error_failure("cannot write the trace's index into %s: %s; 'sonde "
                                        "report' and 'sonde export' work without one",
                                        shelf.directory, strerror(making.error))
                        : NULL;
}
