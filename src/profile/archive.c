#include "profile/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "binary/structure.h"
#include "format/kept.h"
#include "profile/open_modules.h"

struct archive {
    struct profile *profile;
    const struct archive_choice *choice;
    struct archive_counts *counts;
    bool *is_used; // by site
    struct map seen_sources;
    size_t missing_sources;
    const char *first_missing;
};

// The earlier copy goes only once the new one is whole. Returns 0 or an error number.
static int write_copy(const struct kept_module *target, int fd, bool replaces)
{
    if (!replaces || !kept_exists(target))
        return kept_add_file(target, fd);
    SCOPED_FREE char *suffix = string_format("%s.new", target->suffix ? target->suffix : "");
    struct kept_module fresh = *target;
    fresh.suffix = suffix;
    char from[PATH_MAX], to[PATH_MAX];
    if (!kept_path(&fresh, from) || !kept_path(target, to))
        return ENAMETOOLONG;
    unlink(from);
    int error = kept_add_file(&fresh, fd);
    return error ? error : rename(from, to) ? errno : 0;
}

// Returns 0 or an error number.
static int link_copy(const struct kept_module *shared, const struct kept_module *target)
{
    char file[PATH_MAX], link[PATH_MAX];
    if (!kept_path(shared, file) || !kept_path(target, link))
        return ENAMETOOLONG;
    SCOPED_FREE char *directory = string_format("%.*s", (int)(string_base_name(link) - link), link);
    SCOPED_FREE char *fresh = string_format("%s.new", link);
    mkdir(directory, 0777);
    unlink(fresh);
    return symlink(file, fresh) || rename(fresh, link) ? errno : 0;
}

// `original` is the path by which the user knows the file, and `path` where it was found.
static struct error *copy(const struct archive_choice *choice, const char *original,
                          const char *path, const struct kept_module *target, size_t *count)
{
    if (!path)
        return NULL;
    char kept[PATH_MAX];
    bool is_wanted = !choice->pattern || regexec(choice->pattern, original, 0, NULL, 0) == 0;
    *count += is_wanted || kept_exists(target);
    // A copy is found before its original, which may have changed since.
    bool replaces = choice->replaces && kept_path(target, kept) && !files_are_same(path, kept);
    if (!is_wanted || (kept_exists(target) && !replaces && !choice->common))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_failure("cannot read %s: %s; get permission, and archive again", path,
                             strerror(errno));
    struct kept_module place = *target;
    place.experiment = choice->common ? choice->common : target->experiment;
    int error = write_copy(&place, fd, replaces);
    close(fd);
    if (!error && choice->common)
        error = link_copy(&place, target);
    return error ? error_failure("cannot copy %s into %s: %s; move the experiment to where you can "
                                 "write and have twice the file's size free, and archive again",
                                 path, place.experiment, strerror(error))
                 : NULL;
}

static struct kept_module place_of(const struct profile *profile, const struct module *module,
                                   const char *suffix)
{
    return (struct kept_module){profile->experiments.items[0], &module->id, module->name, suffix};
}

static struct error *add_files(struct archive *archive, const struct module *module,
                               struct binary *binary)
{
    struct binary_files files = binary_files(binary);
    struct kept_module target = place_of(archive->profile, module, NULL);
    char kept[PATH_MAX];
    // The copy that is there may be a stripped one of the same build.
    if (!files.debug && files.code && kept_path(&target, kept) &&
        files_is_smaller(kept, files.code))
        files.debug = files.code;
    TRY(copy(archive->choice, module->path, files.code, &target, &archive->counts->binaries));
    target.suffix = KEPT_DEBUG;
    TRY(copy(archive->choice, module->path, files.debug, &target, &archive->counts->debug_files));
    if (files.has_split_units)
        profile_warn(archive->profile,
                     "the .dwo files of %s are not archived, so its inlined functions show only "
                     "where they are; build without -gsplit-dwarf to take them along",
                     module->path);
    return copy(archive->choice, module->path, files.shared,
                &(struct kept_module){target.experiment, &files.shared_id},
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
    return copy(archive->choice, recorded, place.path, &target, &archive->counts->sources);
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
        if (site->module != module || !archive->is_used[site - archive->profile->sites.items])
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
        if (!archive->is_used[i] || is_done[index] || !profile_module_has_file(profile, index))
            continue;
        is_done[index] = true;
        struct module *module = &profile->modules.items[index];
        struct binary *binary = profile_open_module(profile, module, &module->names);
        struct error *error =
            archive->choice->without_binaries ? NULL : add_files(archive, module, binary);
        if (!error && !archive->choice->without_sources)
            error = add_sources(archive, index, binary);
        binary_close(binary);
        TRY(error);
    }
    return NULL;
}

void archive_keep_debug_files(struct profile *profile, enum keep_policy policy)
{
    const struct archive_choice all = {0};
    VECTOR_EACH(module, &profile->modules) {
        struct kept_module target = place_of(profile, module, NULL);
        if (!kept_exists(&target))
            continue;
        struct binary *binary = profile_open_module(profile, module, &module->names);
        struct binary_files files = binary_files(binary);
        size_t count = 0;
        target.suffix = KEPT_DEBUG;
        if (files.debug && kept_is_wanted(policy, files.debug))
            error_destroy(copy(&all, NULL, files.debug, &target, &count));
        if (files.shared && kept_is_wanted(policy, files.shared))
            error_destroy(copy(&all, NULL, files.shared,
                               &(struct kept_module){target.experiment, &files.shared_id}, &count));
        binary_close(binary);
    }
}

struct error *archive_add(struct profile *profile, const struct archive_choice *choice,
                          struct archive_counts *counts)
{
    SCOPED_FREE bool *is_used = NEW_ARRAY(bool, profile->sites.count);
    memset(is_used, !profile->filter.kinds, profile->sites.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++)
        is_used[profile->nodes.items[i].site] = true;
    struct archive archive = {profile, choice, counts, is_used};
    struct error *error = add_modules(&archive);
    map_drop(&archive.seen_sources);
    if (archive.missing_sources)
        profile_warn(profile,
                     "sources that were not found: %zu, such as %s; say where they are with "
                     "--source-map OLD=NEW or --source-dir DIR",
                     archive.missing_sources, archive.first_missing);
    return error;
}
