#include "profile/inspection.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/parallel.h"
#include "base/text.h"
#include "binary/elf_file.h"
#include "profile/frames.h"
#include "profile/naming.h"

enum {
    BATCH_BYTES = 32 * 1024
};

// Neighbouring functions, which one thread takes at once.
struct batch {
    size_t first, count; // of the pieces
    uint64_t bytes;
    struct module_frames found;
};

struct inspection {
    struct profile *profile;
    unsigned naming;
    struct binary *first; // the one that listed the pieces
    struct pieces pieces;
    VECTOR(struct batch) batches;
    _Atomic size_t next_batch;

    pthread_mutex_t lock; // for the rest, and for the profile's warnings
    inspection_progress *progress;
    uint64_t done, total;
};

static struct error *add_module(struct profile *profile, const char *path)
{
    SCOPED(elf_file) file = {0};
    int error = elf_file_open(&file, path);
    GElf_Ehdr header;
    if (error && error != ENOEXEC && error != EINVAL)
        return error_failure("cannot read %s: %s; name a program or a shared library", path,
                             strerror(error));
    if (error || !gelf_getehdr(file.elf, &header))
        return error_failure("%s is not a whole ELF file; name a program or a shared library",
                             path);
    if (header.e_machine != EM_X86_64)
        return error_failure("%s is for another processor; only x86-64 can be inspected", path);
    if (header.e_type == ET_REL)
        return error_failure("%s is an object file; link it, and inspect the result", path);
    // Debug links are looked for beside the real file.
    SCOPED_FREE char *real = realpath(path, NULL);
    profile_module(profile, string_base_name(real ? real : path), real ? real : path, &file.id);
    return NULL;
}

static void form_batches(struct inspection *inspection)
{
    struct batch *batch = NULL;
    for (size_t i = 0; i < inspection->pieces.list.count; i++) {
        if (!batch || batch->bytes >= BATCH_BYTES)
            *(batch = VECTOR_ADD(&inspection->batches)) = (struct batch){.first = i};
        uint64_t bytes =
            inspection->pieces.list.items[i].end - inspection->pieces.list.items[i].start;
        batch->count++;
        batch->bytes += bytes;
        inspection->total += bytes;
    }
}

// A binary serves one thread, so each worker opens its own.
static void work(void *context, size_t worker)
{
    struct inspection *inspection = context;
    struct profile *profile = inspection->profile;
    struct arena *arena = &profile->more_names.items[worker];
    struct binary *binary =
        worker ? profile_open_module(profile, profile->modules.items, arena) : inspection->first;
    SCOPED(structure) structure = structure_of(binary);
    for (size_t i;
         (i = atomic_fetch_add(&inspection->next_batch, 1)) < inspection->batches.count;) {
        struct batch *batch = &inspection->batches.items[i];
        frames_inspect(&batch->found, &structure, &inspection->pieces.list.items[batch->first],
                       batch->count, inspection->naming, arena);
        pthread_mutex_lock(&inspection->lock);
        inspection->progress(inspection->done += batch->bytes, inspection->total);
        pthread_mutex_unlock(&inspection->lock);
    }
    const char *problem =
        binary_problem(binary) ? binary_problem(binary) : binary_debug_problem(binary);
    pthread_mutex_lock(&inspection->lock);
    if (problem)
        profile_warn(profile, "%s", problem);
    pthread_mutex_unlock(&inspection->lock);
    binary_close(binary);
}

// The parts and clones of a function may lie in several batches.
static uint32_t adopt_function(struct profile *profile, struct map *known,
                               const struct function *function)
{
    uint32_t fresh = (uint32_t)profile->functions.count;
    uint32_t index = function->entry ? map_intern(known, 0, function->entry, fresh) : fresh;
    if (index == fresh)
        *VECTOR_ADD(&profile->functions) = *function;
    return index;
}

static void adopt(struct profile *profile, struct map *known, const struct module_frames *found)
{
    uint32_t loops = (uint32_t)profile->loops.count;
    SCOPED_FREE uint32_t *functions = NEW_ARRAY(uint32_t, found->functions.count);
    for (size_t i = 0; i < found->functions.count; i++)
        functions[i] = adopt_function(profile, known, &found->functions.items[i]);
    VECTOR_EACH(loop, &found->loops) {
        loop->function = functions[loop->function];
        *VECTOR_ADD(&profile->loops) = *loop;
    }
    VECTOR_EACH(place, &found->places) {
        uint32_t node = NODE_ROOT;
        for (uint32_t i = place->first; i < place->first + place->count; i++) {
            struct site site = found->frames.items[i];
            site.function = functions[site.function];
            site.loop += loops;
            *VECTOR_ADD(&profile->nodes) = (struct node){node, (uint32_t)profile->sites.count};
            *VECTOR_ADD(&profile->sites) = site;
            node = (uint32_t)profile->nodes.count - 1;
        }
        *VECTOR_ADD(&profile->costs) = (struct cost){.node = node, .weight = 1};
    }
}

struct error *inspection_load(struct profile *profile, const char *path, unsigned naming,
                              inspection_progress *progress)
{
    TRY(add_module(profile, path));
    profile->is_inspection = true;
    struct module *module = profile->modules.items;
    struct inspection inspection = {profile, naming,
                                    profile_open_module(profile, module, &module->names),
                                    .lock = PTHREAD_MUTEX_INITIALIZER, .progress = progress};
    module->written = binary_written(inspection.first);
    inspection.pieces = structure_list_pieces(inspection.first);
    form_batches(&inspection);
    size_t workers = naming & NAMING_LOOPS ? MIN(parallel_width(), inspection.batches.count) : 1;
    do
        *VECTOR_ADD(&profile->more_names) = (struct arena){0};
    while (profile->more_names.count < workers);
    parallel_for(profile->more_names.count, work, &inspection);

    SCOPED(map) known = {0};
    VECTOR_EACH(batch, &inspection.batches) {
        adopt(profile, &known, &batch->found);
        module_frames_drop(&batch->found);
    }
    if (!(naming & NAMING_LOOPS)) // loops differ by their addresses
        profile_qualify_namesakes(profile);
    if (!inspection.batches.count)
        profile_warn(profile, "%s holds no code; it may be cut short, or only a debug file", path);
    VECTOR_FREE(&inspection.batches);
    VECTOR_FREE(&inspection.pieces.list);
    return NULL;
}
