#include "profile/open_modules.h"

#include <limits.h>
#include <unistd.h>

#include "format/kept.h"
#include "profile/source_file.h"

bool profile_find_copy(const struct profile *profile, const struct module *module,
                       const char *suffix, char *path)
{
    VECTOR_EACH(experiment, &profile->experiments)
        if (kept_path(&(struct kept_module){*experiment, &module->id, module->name, suffix},
                      path) &&
            access(path, R_OK) == 0)
            return true;
    return false;
}

static char *find_source(const void *context, const void *module, const char *recorded)
{
    const struct profile *profile = context;
    struct arena arena = {0};
    struct source_place place = source_file_locate(profile, module, recorded, &arena);
    char *path = place.path && !place.is_newer ? string_copy(place.path) : NULL;
    arena_deinit(&arena);
    return path;
}

struct binary *profile_open_module(const struct profile *profile, const struct module *module,
                                   struct arena *arena)
{
    char code[PATH_MAX], debug[PATH_MAX];
    struct binary_copies copies = {profile_find_copy(profile, module, NULL, code) ? code : NULL,
                                   profile_find_copy(profile, module, KEPT_DEBUG, debug) ? debug
                                                                                         : NULL,
                                   find_source, profile, module};
    if (module->cubin)
        return binary_open_cubin(module->path, copies, module->name, module->cubin, arena);
    struct binary *first = binary_open(module->path, copies, module->name, &module->id, arena);
    for (size_t i = 0; binary_problem(first) && i < module->other_paths.count; i++) {
        const char *path = module->other_paths.items[i];
        struct binary *other = binary_open(path, copies, module->name, &module->id, arena);
        if (!binary_problem(other)) {
            binary_close(first);
            return other;
        }
        binary_close(other);
    }
    return first;
}

struct structure *open_modules_get(struct open_modules *open, const struct profile *profile,
                                   uint32_t module)
{
    while (open->each.count < profile->modules.count)
        (void)VECTOR_ADD(&open->each);
    struct structure *structure = &open->each.items[module];
    if (!structure->binary)
        *structure = structure_of(
            profile_open_module(profile, &profile->modules.items[module], &open->arena));
    return structure;
}

void open_modules_drop(struct open_modules *open)
{
    VECTOR_EACH(structure, &open->each) {
        if (structure->binary)
            binary_close(structure->binary);
        structure_drop(structure);
    }
    VECTOR_FREE(&open->each);
    arena_deinit(&open->arena);
}
