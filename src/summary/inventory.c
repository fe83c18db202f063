#include "summary/inventory.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/parallel.h"
#include "base/sys.h"

// In seconds. Once the kernel has written a mapped page back, the next store to it sets the time.
enum {
    SAME_MOMENT = 2,
    SURELY_WRITTEN_BACK = 600
};

static void take_stamp(void *context, size_t index)
{
    struct inventory *inventory = context;
    struct stat status;
    if (stat(inventory->files.paths.items[index], &status) == 0)
        inventory->stamps.items[index] =
            (struct stamp){(uint64_t)status.st_size, (uint64_t)status.st_mtime};
}

struct error *inventory_take(struct inventory *inventory, const char *experiment)
{
    inventory->taken = sys_clock(CLOCK_REALTIME) / NS_PER_SECOND;
    inventory->prefix = strlen(experiment);
    TRY(experiment_check(experiment));
    TRY(experiment_list_data(experiment, &inventory->files));
    VECTOR_EACH(path, &inventory->files.paths)
        (void)VECTOR_ADD(&inventory->stamps);
    parallel_for(inventory->stamps.count, take_stamp, inventory);
    VECTOR_EACH(stamp, &inventory->stamps)
        inventory->bytes += stamp->size;
    return NULL;
}

void inventory_code(struct codec *codec, struct inventory *inventory, const char *experiment)
{
    CODE_EACH(codec, path, &inventory->files.paths) {
        const char *rest = codec_string(codec, *path ? *path + inventory->prefix : NULL);
        *path = *path ? *path : string_format("%s%s", experiment, rest);
    }
    CODE_EACH(codec, stamp, &inventory->stamps)
        CODE(codec, stamp->size);
    CODE(codec, inventory->bytes);
}

void inventory_drop(struct inventory *inventory)
{
    file_list_drop(&inventory->files);
    VECTOR_FREE(&inventory->stamps);
}

static uint64_t hash_stamps(const struct inventory *inventory)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < inventory->stamps.count; i++) {
        const char *name = inventory->files.paths.items[i] + inventory->prefix;
        const struct stamp *stamp = &inventory->stamps.items[i];
        hash = XXH3_64bits_withSeed(name, strlen(name),
                                    hash_pair(hash, hash_pair(stamp->size, stamp->written)));
    }
    return hash;
}

struct hashing {
    const struct inventory *inventory;
    struct unsure_file *files;
};

static void hash_content(void *context, size_t index)
{
    enum {
        STEP = 1 << 20
    };
    const struct hashing *hashing = context;
    struct unsure_file *unsure = &hashing->files[index];
    SCOPED(mapped_file) file = {0};
    unsure->hash =
        (uint64_t)mapped_file_load(&file, hashing->inventory->files.paths.items[unsure->index]);
    for (size_t at = 0, evicted = 0; at < file.size; at += STEP) {
        unsure->hash =
            XXH3_64bits_withSeed(file.bytes + at, MIN(file.size - at, STEP), unsure->hash);
        mapped_file_pass(&file, &evicted, at);
    }
}

struct fingerprint fingerprint_take(const struct inventory *inventory, const struct scans *scans)
{
    struct fingerprint fingerprint = {hash_stamps(inventory)};
    for (size_t i = 0; i < inventory->stamps.count; i++) {
        const struct file_scan *scan = &scans->each.items[i];
        if (inventory->stamps.items[i].written +
                    (scan->is_running ? SURELY_WRITTEN_BACK : SAME_MOMENT) >
                inventory->taken ||
            scan->error) // it may become readable
            VECTOR_ADD(&fingerprint.unsure)->index = i;
    }
    parallel_for(fingerprint.unsure.count, hash_content,
                 &(struct hashing){inventory, fingerprint.unsure.items});
    return fingerprint;
}

bool fingerprint_fits(const struct fingerprint *fingerprint, const struct inventory *inventory)
{
    size_t count = fingerprint->unsure.count;
    SCOPED_FREE struct unsure_file *now = NEW_ARRAY(struct unsure_file, count);
    bool fits = fingerprint->of_stamps == hash_stamps(inventory);
    for (size_t i = 0; i < count; i++)
        fits &= (now[i].index = fingerprint->unsure.items[i].index) < inventory->stamps.count;
    if (!fits || !count)
        return fits;
    parallel_for(count, hash_content, &(struct hashing){inventory, now});
    return memcmp(now, fingerprint->unsure.items, count * sizeof *now) == 0;
}

void fingerprint_code(struct codec *codec, struct fingerprint *fingerprint)
{
    CODE(codec, fingerprint->of_stamps);
    CODE_EACH(codec, file, &fingerprint->unsure) {
        CODE(codec, file->index);
        CODE(codec, file->hash);
    }
}

void fingerprint_drop(struct fingerprint *fingerprint)
{
    VECTOR_FREE(&fingerprint->unsure);
}
