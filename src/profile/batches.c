#include "profile/batches.h"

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
    STRETCH_BYTES = 1 << 20,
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

// Code whose functions one thread lists.
struct stretch {
    struct piece extent;
    struct pieces pieces;
};

struct worker {
    struct binary *twin;
    struct arena arena;
};

struct work {
    const struct batches_task *task;
    VECTOR(struct batch) batches;
    VECTOR(struct module_frames) parts; // one for each batch
    VECTOR(struct stretch) stretches;
    struct worker *workers;
    size_t threads;
    _Atomic size_t next_stretch, next_batch;

    pthread_mutex_t lock; // for the progress
    uint64_t done, total;
};

bool batches_has_much_dwarf(const struct binary *binary)
{
    return binary_dwarf_size(binary) >= MUCH_DWARF;
}

static void hire(struct work *work, size_t threads)
{
    threads = MIN(threads, parallel_width());
    work->threads = threads > 1 && binary_prepare_twins(work->task->binary) ? threads : 1;
    work->workers = NEW_ARRAY(struct worker, work->threads);
}

static struct binary *binary_for(const struct work *work, size_t index)
{
    struct worker *worker = &work->workers[index];
    if (index && !worker->twin)
        worker->twin = binary_twin(work->task->binary, &worker->arena);
    return index ? worker->twin : work->task->binary;
}

static void run_batches(void *context, size_t index)
{
    struct work *work = context;
    const struct batches_task *task = work->task;
    struct arena *arena = index ? &work->workers[index].arena : task->arena;
    SCOPED(structure) structure = structure_of(binary_for(work, index));
    bool has_much_dwarf = batches_has_much_dwarf(structure.binary);
    for (size_t i; (i = atomic_fetch_add(&work->next_batch, 1)) < work->batches.count;) {
        const struct batch *batch = &work->batches.items[i];
        struct module_frames *part = &work->parts.items[i];
        if (batch->pieces)
            frames_inspect(part, &structure, task->module, batch->pieces, batch->count,
                           task->naming, arena);
        else
            frames_find(part, &structure, task->module, task->naming, arena);
        if (has_much_dwarf && mapped_file_resident() > MAX_RESIDENT)
            binary_evict_dwarf(structure.binary);
        if (task->progress) {
            pthread_mutex_lock(&work->lock);
            task->progress(work->done += batch->bytes, work->total);
            pthread_mutex_unlock(&work->lock);
        }
    }
}

static struct module_frames finish(struct work *work)
{
    const struct batches_task *task = work->task;
    SCOPED_FREE struct worker *workers = work->workers;
    parallel_for(work->threads, run_batches, work);
    for (size_t i = 1; i < work->threads; i++) {
        binary_hear_twin(task->binary, workers[i].twin);
        binary_close(workers[i].twin);
        arena_adopt(task->arena, &workers[i].arena);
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

struct module_frames batches_find(const struct batches_task *task,
                                  const struct module_frames *given)
{
    struct work work = {task, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < given->places.count; i++) {
        if (i % BATCH_PLACES == 0)
            add_batch(&work);
        *VECTOR_ADD(&work.parts.items[i / BATCH_PLACES].places) = given->places.items[i];
    }
    bool is_slow = task->naming != NAMING_FUNCTIONS && batches_has_much_dwarf(task->binary);
    hire(&work, is_slow ? MIN(MAX_THREADS_FOR_PLACES, work.batches.count) : 1);
    return finish(&work);
}

// Without decoding, nameless functions cannot be told from the padding between the others.
static struct pieces list_named_pieces(const struct binary *binary)
{
    struct pieces pieces = {0};
    struct piece piece;
    for (size_t i = 0; binary_symbol_piece(binary, i, &piece); i++) {
        struct piece section = binary_next_section(binary, piece.start);
        if (section.end && section.start <= piece.start)
            *VECTOR_ADD(&pieces.list) = piece;
    }
    return pieces;
}

static void list_stretches(void *context, size_t index)
{
    struct work *work = context;
    struct binary *binary = binary_for(work, index);
    for (size_t i; (i = atomic_fetch_add(&work->next_stretch, 1)) < work->stretches.count;)
        work->stretches.items[i].pieces =
            structure_list_part(binary, work->stretches.items[i].extent);
}

// Stretches start with symbols, and are the same for any number of threads.
static struct pieces list_all_pieces(struct work *work)
{
    struct stretch *last = VECTOR_ADD(&work->stretches);
    struct piece piece;
    for (size_t i = 0; binary_symbol_piece(work->task->binary, i, &piece); i++) {
        if (piece.start < last->extent.start + STRETCH_BYTES || piece.start >= piece.end)
            continue;
        last->extent.end = piece.start;
        (last = VECTOR_ADD(&work->stretches))->extent.start = piece.start;
    }
    last->extent.end = UINT64_MAX;
    parallel_for(work->threads, list_stretches, work);
    struct pieces pieces = {0};
    VECTOR_EACH(stretch, &work->stretches) {
        VECTOR_EACH(each, &stretch->pieces.list)
            structure_add_piece(&pieces, *each);
        VECTOR_FREE(&stretch->pieces.list);
    }
    VECTOR_FREE(&work->stretches);
    return pieces;
}

static uint64_t size_of_code(const struct binary *binary)
{
    uint64_t size = 0;
    for (struct piece section = {0}; (section = binary_next_section(binary, section.end)).end;)
        size += section.end - section.start;
    return size;
}

struct module_frames batches_inspect(const struct batches_task *task)
{
    struct work work = {task, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool may_have_nameless = binary_is_decodable(task->binary) &&
                             !binary_machine(task->binary)->set->has_only_named_code;
    hire(&work,
         task->naming == NAMING_FUNCTIONS ? 1 : howmany(size_of_code(task->binary), BATCH_BYTES));
    struct pieces pieces =
        may_have_nameless ? list_all_pieces(&work) : list_named_pieces(task->binary);
    struct batch *batch = NULL;
    VECTOR_EACH(piece, &pieces.list) {
        if (!batch || batch->bytes >= BATCH_BYTES)
            (batch = add_batch(&work))->pieces = piece;
        batch->count++;
        batch->bytes += piece->end - piece->start;
        work.total += piece->end - piece->start;
    }
    struct module_frames found = finish(&work);
    VECTOR_FREE(&pieces.list);
    return found;
}
