#include "summary/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "format/chunk.h"
#include "profile/kernel.h"

#define INDEX "index"
#define LOCK "lock"
#define SUMMARY_VERSION "sonde summary 8 " SONDE_VERSION

enum {
    CACHE_SIZE = 256 << 20
};

struct shelf shelf_of(const char *experiment)
{
    return (struct shelf){string_format("%s/" EXPERIMENT_SUMMARY, experiment), .lock = -1};
}

static void choose_identity(struct shelf *shelf)
{
    shelf->identity = hash_pair(hash_pair(sys_clock(CLOCK_MONOTONIC), (uint64_t)getpid()),
                                sys_clock(CLOCK_REALTIME));
    shelf->is_writer = true;
}

int shelf_prepare(struct shelf *shelf, void (*tell)(void))
{
    if (mkdir(shelf->directory, 0777) && errno != EEXIST)
        return errno;
    SCOPED_FREE char *path = string_format("%s/" LOCK, shelf->directory);
    int fd = access(shelf->directory, W_OK) ? -errno : sys_open(path, O_RDWR | O_CREAT);
    if (fd < 0)
        return -fd;
    int failure = flock(fd, LOCK_EX | LOCK_NB) ? errno : 0;
    if (failure == EWOULDBLOCK) {
        tell();
        failure = flock(fd, LOCK_EX);
    }
    if (failure)
        sys_close(fd);
    shelf->lock = failure ? -1 : fd;
    choose_identity(shelf);
    return 0;
}

int shelf_prepare_temporary(struct shelf *shelf)
{
    const char *place = getenv("TMPDIR");
    *shelf = (struct shelf){
        string_format("%s/sonde-summary-XXXXXX", place && *place ? place : "/tmp"), .lock = -1};
    if (!mkdtemp(shelf->directory))
        return errno;
    shelf->is_temporary = true;
    choose_identity(shelf);
    return 0;
}

static char *detail_path(const char *directory, uint64_t identity, uint32_t number)
{
    return string_format("%s/%016" PRIx64 "-%" PRIu32, directory, identity, number);
}

char *shelf_detail_path(const struct shelf *shelf, uint32_t number)
{
    return detail_path(shelf->directory, shelf->identity, number);
}

// Removes its own files, or those of all other summaries.
static void sweep(const struct shelf *shelf, bool own)
{
    SCOPED_FREE char *prefix = string_format("%016" PRIx64 "-", shelf->identity);
    DIR *directory = opendir(shelf->directory);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (strspn(entry->d_name, "0123456789abcdef") == strlen(prefix) - 1 &&
            string_starts_with(entry->d_name, prefix) == own)
            unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
}

// Under the lock it always has the same name, and so replaces what a killed writer left.
static char *draft_path(const struct shelf *shelf, const char *name)
{
    return string_format("%s/%016" PRIx64 "-%s", shelf->directory,
                         shelf->lock < 0 ? shelf->identity : 0, name);
}

int shelf_open_draft(const struct shelf *shelf, const char *name)
{
    SCOPED_FREE char *draft = draft_path(shelf, name);
    unlink(draft);
    return sys_open(draft, O_WRONLY | O_CREAT | O_EXCL);
}

int shelf_close_draft(const struct shelf *shelf, const char *name, int fd, int error)
{
    SCOPED_FREE char *draft = draft_path(shelf, name);
    SCOPED_FREE char *path = string_format("%s/%s", shelf->directory, name);
    if (close(fd) && !error)
        error = errno;
    if (!error && rename(draft, path))
        error = errno;
    if (error)
        unlink(draft);
    return error;
}

int shelf_publish(struct shelf *shelf, const char *name, struct fingerprint *fingerprint,
                  struct digest *digest)
{
    SCOPED(codec) codec = {0};
    codec_string(&codec, SUMMARY_VERSION);
    codec_number(&codec, shelf->identity);
    codec_string(&codec, name);
    fingerprint_code(&codec, fingerprint);
    digest_code(&codec, digest);
    uint64_t checksum = XXH3_64bits(codec.out.chars, codec.out.length);
    codec_bytes(&codec, &checksum, sizeof checksum);
    int fd = shelf_open_draft(shelf, INDEX);
    if (fd < 0)
        return -fd;
    int error = shelf_close_draft(shelf, INDEX, fd,
                                  -sys_write_at(fd, codec.out.chars, codec.out.length, 0));
    shelf->is_published = !error;
    if (!error && shelf->lock >= 0) // else a rival may be at work
        sweep(shelf, false);
    return error;
}

char *shelf_rename(const char *text, const char *name, const char *experiment)
{
    SCOPED(text) result = {0};
    for (const char *found; *name && (found = strstr(text, name)); text = found + strlen(name))
        text_format(&result, "%.*s%s", (int)(found - text), text, experiment);
    text_add(&result, text);
    return text_take(&result);
}

static void rename_in(struct profile *profile, const char **text, const char *name,
                      const char *experiment)
{
    SCOPED_FREE char *renamed = shelf_rename(*text, name, experiment);
    *text = arena_string(&profile->arena, renamed);
}

// What loading leaves beside the items themselves.
static void restore(struct digest *digest, const char *name, const char *experiment)
{
    struct profile *profile = digest->profile;
    VECTOR_EACH(module, &profile->modules)
        rename_in(profile, &module->path, name, experiment);
    for (uint32_t i = 0; i < profile->warnings.count; i++) {
        rename_in(profile, &profile->warnings.items[i], name, experiment);
        map_intern_string(&profile->warning_index, profile->warnings.items[i], i);
    }
    for (uint32_t i = SPECIAL_SITES; i < profile->sites.count; i++)
        map_intern(&profile->site_index, profile->sites.items[i].module,
                   profile->sites.items[i].address, i);
    for (uint32_t i = NODE_ROOT + 1; i < profile->nodes.count; i++)
        map_intern(&profile->node_index, profile->nodes.items[i].parent,
                   profile->nodes.items[i].site, i);
    for (uint32_t i = 0; i < profile->kernel.boot_keys.count; i++)
        map_intern(&profile->kernel.boots, 0, profile->kernel.boot_keys.items[i], i);
    VECTOR_EACH(cost, &profile->costs)
        *VECTOR_ADD(&digest->details.metrics) = cost->metric;
}

static bool open_details(const struct shelf *shelf, struct digest *digest)
{
    struct details *details = &digest->details;
    struct arena *arena = &digest->profile->arena;
    for (uint32_t i = 0; i < digest->file_count; i++) {
        SCOPED_FREE char *path = detail_path(shelf->directory, details->identity, i);
        if (mapped_file_open(VECTOR_ADD(&details->files), path))
            return false;
    }
    VECTOR_EACH(block, &details->blocks)
        if (block->offset + block->sizes[DETAIL_COSTS] + block->sizes[DETAIL_HITS] >
            details->files.items[details->segments.items[block->segment].file].size)
            return false;
    if (shelf->is_temporary)
        return true;
    details->index = arena_format(arena, "%s/" INDEX, shelf->directory);
    details->cache = (struct cache){arena_string(arena, shelf->directory), CACHE_SIZE};
    return true;
}

bool shelf_read(const struct shelf *shelf, const char *experiment,
                const struct inventory *inventory, struct digest *digest)
{
    SCOPED_FREE char *path = string_format("%s/" INDEX, shelf->directory);
    SCOPED(mapped_file) file = {0};
    uint64_t checksum;
    if (mapped_file_open(&file, path) || file.size < sizeof checksum)
        return false;
    size_t size = file.size - sizeof checksum;
    memcpy(&checksum, file.bytes + size, sizeof checksum);
    struct codec codec = codec_reader(file.bytes, size, &digest->profile->arena);
    if (checksum != XXH3_64bits(file.bytes, size) ||
        strcmp(codec_string(&codec, NULL), SUMMARY_VERSION) != 0)
        return false;
    CODE(&codec, digest->details.identity);
    const char *name = codec_string(&codec, NULL);
    SCOPED(fingerprint) fingerprint = {0};
    fingerprint_code(&codec, &fingerprint);
    if (inventory && !fingerprint_fits(&fingerprint, inventory))
        return false;
    digest_code(&codec, digest);
    if (codec.in.failed || !open_details(shelf, digest))
        return false;
    restore(digest, name, experiment);
    return true;
}

void shelf_drop(struct shelf *shelf)
{
    if (shelf->is_writer && (shelf->is_temporary || !shelf->is_published))
        sweep(shelf, true);
    if (shelf->is_temporary) {
        SCOPED_FREE char *path = string_format("%s/" INDEX, shelf->directory);
        unlink(path);
        rmdir(shelf->directory);
    }
    sys_close(shelf->lock);
    free(shelf->directory);
}
