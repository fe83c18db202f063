#include "profile/module_search.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/mapped_file.h"
#include "base/parallel.h"
#include "profile/frames_join.h"
#include "profile/naming.h"

enum {
    BATCH_BYTES = 32 * 1024,
    BATCH_PLACES = 256,
    // Each thread parses for itself the units that it meets, so more would mostly cost memory.
    MAX_THREADS_FOR_PLACES = 8,
    MUCH_DWARF = 4 << 20,
    MAX_RESIDENT = 256 << 20, // of pages of files, before those of DWARF are given back
};

// Neighbouring functions or places, which one thread takes at once.
struct batch {
    const struct piece *pieces; // NULL if it has places
    size_t count;
    uint64_t bytes;
};

struct worker {
    struct binary *twin;
    struct arena arena;
};

struct work {
    const struct module_search *search;
    VECTOR(struct batch) batches;
    VECTOR(struct module_frames) parts; // one for each batch
    struct worker *workers;
    _Atomic size_t next_batch;

    pthread_mutex_t lock; // for the progress
    uint64_t done, total;
};

static void run_batches(void *context, size_t index)
{
    struct work *work = context;
    const struct module_search *search = work->search;
    struct worker *worker = &work->workers[index];
    if (index)
        worker->twin = binary_twin(search->binary, &worker->arena);
    struct arena *arena = index ? &worker->arena : search->arena;
    SCOPED(structure) structure = structure_of(index ? worker->twin : search->binary);
    bool has_much_dwarf = binary_dwarf_size(structure.binary) >= MUCH_DWARF;
    for (size_t i; (i = atomic_fetch_add(&work->next_batch, 1)) < work->batches.count;) {
        const struct batch *batch = &work->batches.items[i];
        struct module_frames *part = &work->parts.items[i];
        if (batch->pieces)
            frames_inspect(part, &structure, batch->pieces, batch->count, search->naming, arena);
        else
            frames_find(part, &structure, search->module, search->naming, arena);
        if (has_much_dwarf && mapped_file_resident() > MAX_RESIDENT)
            binary_evict_dwarf(structure.binary);
        if (search->progress) {
            pthread_mutex_lock(&work->lock);
            search->progress(work->done += batch->bytes, work->total);
            pthread_mutex_unlock(&work->lock);
        }
    }
}

static struct module_frames finish(struct work *work, size_t threads)
{
    const struct module_search *search = work->search;
    threads = MIN(MIN(threads, parallel_width()), work->batches.count);
    if (threads < 2 || !binary_prepare_twins(search->binary))
        threads = 1;
    SCOPED_FREE struct worker *workers = work->workers = NEW_ARRAY(struct worker, threads);
    parallel_for(threads, run_batches, work);
    for (size_t i = 1; i < threads; i++) {
        binary_hear_twin(search->binary, workers[i].twin);
        binary_close(workers[i].twin);
        arena_adopt(search->arena, &workers[i].arena);
    }
    struct module_frames whole = frames_join(work->parts.items, work->parts.count);
    VECTOR_FREE(&work->batches);
    VECTOR_FREE(&work->parts);
    return whole;
}

static struct batch *add_batch(struct work *work)
{
    *VECTOR_ADD(&work->parts) = (struct module_frames){0};
    return VECTOR_ADD(&work->batches);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

void module_search_places(const struct module_search *search, struct module_frames *found)
{
    VECTOR_SORT(&found->places, by_address);
    struct work work = {search, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < found->places.count; i++) {
        if (i % BATCH_PLACES == 0)
            add_batch(&work);
        *VECTOR_ADD(&work.parts.items[i / BATCH_PLACES].places) = found->places.items[i];
    }
    module_frames_drop(found);
    bool is_slow =
        search->naming != NAMING_FUNCTIONS && binary_dwarf_size(search->binary) >= MUCH_DWARF;
    *found = finish(&work, is_slow ? MAX_THREADS_FOR_PLACES : 1);
}

void module_search_all(const struct module_search *search, struct module_frames *found)
{
    struct work work = {search, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct pieces pieces = structure_list_pieces(search->binary);
    struct batch *batch = NULL;
    VECTOR_EACH(piece, &pieces.list) {
        if (!batch || batch->bytes >= BATCH_BYTES)
            (batch = add_batch(&work))->pieces = piece;
        batch->count++;
        batch->bytes += piece->end - piece->start;
        work.total += piece->end - piece->start;
    }
    *found = finish(&work, search->naming != NAMING_FUNCTIONS ? SIZE_MAX : 1);
    VECTOR_FREE(&pieces.list);
}
