#include "profile/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/hash.h"
#include "binary/structure.h"
#include "format/kept.h"
#include "profile/naming.h"

struct archive {
    struct profile *profile;
    struct archive_counts *counts;
    struct map seen_sources;
    size_t missing_sources;
    const char *first_missing;
};

static struct error *copy(const char *path, const struct kept_module *target, size_t *count)
{
    if (!path)
        return NULL;
    (*count)++;
    if (kept_exists(target))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_failure("cannot read %s: %s; get permission, and archive again", path,
                             strerror(errno));
    int error = kept_add_file(target, fd);
    close(fd);
    return error ? error_failure("cannot copy %s into %s: %s; move the experiment to where you can "
                                 "write and have twice the file's size free, and archive again",
                                 path, target->experiment, strerror(error))
                 : NULL;
}

static struct kept_module place_of(const struct profile *profile, const struct module *module,
                                   const char *suffix)
{
    return (struct kept_module){profile->experiments.items[0], &module->id, module->name, suffix};
}

static bool is_smaller(const char *path, const char *other)
{
    struct stat first, second;
    return !stat(path, &first) && !stat(other, &second) && first.st_size < second.st_size;
}

static struct error *add_files(struct archive *archive, const struct module *module,
                               struct binary *binary)
{
    struct binary_files files = binary_files(binary);
    struct kept_module target = place_of(archive->profile, module, NULL);
    char kept[PATH_MAX];
    // The copy that is there may be a stripped one of the same build.
    if (!files.debug && files.code && kept_path(&target, kept) && is_smaller(kept, files.code))
        files.debug = files.code;
    TRY(copy(files.code, &target, &archive->counts->binaries));
    target.suffix = KEPT_DEBUG;
    TRY(copy(files.debug, &target, &archive->counts->debug_files));
    if (files.has_split_units)
        profile_warn(archive->profile,
                     "the .dwo files of %s are not archived, so its inlined functions show only "
                     "where they are; build without -gsplit-dwarf to take them along",
                     module->path);
    return copy(files.shared, &(struct kept_module){target.experiment, &files.shared_id},
                &archive->counts->debug_files);
}

static struct error *add_source(struct archive *archive, uint32_t index, const char *recorded)
{
    struct profile *profile = archive->profile;
    uint32_t next = (uint32_t)archive->seen_sources.count;
    if (!recorded || map_intern(&archive->seen_sources, index,
                                XXH3_64bits(recorded, strlen(recorded)), next) != next)
        return NULL;
    const struct module *module = &profile->modules.items[index];
    struct source_place place = source_file_locate(profile, module, recorded, &profile->arena);
    if (!place.path) {
        // Distributions name sources by relative paths, and few people have those.
        if (*recorded == '/' && !archive->missing_sources++)
            archive->first_missing = recorded;
        return NULL;
    }
    if (place.is_newer)
        profile_warn(profile, SOURCE_IS_NEWER, recorded, module->name);
    struct kept_module target =
        place_of(profile, module, source_file_suffix(recorded, place.is_newer, &profile->arena));
    return copy(place.path, &target, &archive->counts->sources);
}

// A listing quotes the source of every instruction, sampled or not.
static struct error *add_function(struct archive *archive, uint32_t module,
                                  struct structure *structure, const struct flow *flow)
{
    const char *last = NULL;
    VECTOR_EACH(operation, &flow->operations) {
        const char *file = binary_line(structure->binary, operation->address).file;
        if (file != last)
            TRY(add_source(archive, module, last = file));
    }
    return NULL;
}

static struct error *add_sources(struct archive *archive, uint32_t module, struct binary *binary)
{
    SCOPED(structure) structure = structure_of(binary);
    SCOPED(map) entries = {0};
    VECTOR_EACH(site, &archive->profile->sites) {
        if (site->module != module)
            continue;
        TRY(add_source(archive, module, site->source.file));
        uint32_t fresh = (uint32_t)entries.count;
        if (site->source.file &&
            map_intern(&entries, 0, binary_piece(binary, site->address).start, fresh) == fresh)
            TRY(add_function(archive, module, &structure,
                             structure_flow(&structure, site->address)));
    }
    return NULL;
}

static struct error *add_modules(struct archive *archive)
{
    struct profile *profile = archive->profile;
    SCOPED_FREE bool *is_done = NEW_ARRAY(bool, profile->modules.count);
    for (size_t i = SPECIAL_SITES; i < profile->sites.count; i++) {
        uint32_t index = profile->sites.items[i].module;
        if (is_done[index] || !profile_module_has_file(profile, index))
            continue;
        is_done[index] = true;
        struct module *module = &profile->modules.items[index];
        struct binary *binary = profile_open_module(profile, module, &module->names);
        struct error *error = add_files(archive, module, binary);
        if (!error)
            error = add_sources(archive, index, binary);
        binary_close(binary);
        TRY(error);
    }
    return NULL;
}

void archive_keep_debug_files(struct profile *profile, enum keep_policy policy)
{
    VECTOR_EACH(module, &profile->modules) {
        struct kept_module target = place_of(profile, module, NULL);
        if (!kept_exists(&target))
            continue;
        struct binary *binary = profile_open_module(profile, module, &module->names);
        struct binary_files files = binary_files(binary);
        size_t count = 0;
        target.suffix = KEPT_DEBUG;
        if (files.debug && kept_is_wanted(policy, files.debug))
            error_destroy(copy(files.debug, &target, &count));
        if (files.shared && kept_is_wanted(policy, files.shared))
            error_destroy(copy(files.shared,
                               &(struct kept_module){target.experiment, &files.shared_id}, &count));
        binary_close(binary);
    }
}

struct error *archive_add(struct profile *profile, struct archive_counts *counts)
{
    struct archive archive = {profile, counts};
    struct error *error = add_modules(&archive);
    map_drop(&archive.seen_sources);
    if (archive.missing_sources)
        profile_warn(profile,
                     "sources that were not found: %zu, such as %s; say where they are with "
                     "--source-map OLD=NEW or --source-dir DIR",
                     archive.missing_sources, archive.first_missing);
    return error;
}
