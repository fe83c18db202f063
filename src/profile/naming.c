#include "profile/naming.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/sys.h"
#include "binary/binary.h"
#include "format/kept.h"

struct place {
    uint64_t address;
    uint32_t site;
};

// One module's work. Until the end its sites' functions are indexes into `functions` here.
struct job {
    VECTOR(struct place) places;
    VECTOR(struct function) functions;
    const char *problem;
    bool has_copy;
};

struct work {
    struct profile *profile;
    struct job *jobs;
    bool with_lines;
};

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

static bool find_copy(const struct profile *profile, const struct module *module, char *path)
{
    VECTOR_EACH(experiment, &profile->experiments)
        if (kept_path(&(struct kept_module){*experiment, &module->id, module->name}, path) &&
            access(path, R_OK) == 0)
            return true;
    return false;
}

static struct binary *open_module(struct module *module, const char *copy)
{
    struct binary *first =
        binary_open(module->path, copy, module->name, &module->id, &module->names);
    for (size_t i = 0; binary_problem(first) && i < module->other_paths.count; i++) {
        const char *path = module->other_paths.items[i];
        struct binary *other = binary_open(path, NULL, module->name, &module->id, &module->names);
        if (!binary_problem(other)) {
            binary_close(first);
            module->path = path;
            return other;
        }
        binary_close(other);
    }
    return first;
}

static void name_module(void *context, size_t index)
{
    struct work *work = context;
    struct job *job = &work->jobs[index];
    struct module *module = &work->profile->modules.items[index];
    if (!job->places.count)
        return;
    VECTOR_SORT(&job->places, by_address);
    char copy[PATH_MAX];
    job->has_copy = find_copy(work->profile, module, copy);
    struct binary *binary = open_module(module, job->has_copy ? copy : NULL);
    job->problem = binary_problem(binary);
    SCOPED(map) known = {0};
    VECTOR_EACH(place, &job->places) {
        struct site *site = &work->profile->sites.items[place->site];
        struct code_name name = binary_name(binary, place->address);
        site->function = map_intern(
            &known, 0, XXH3_64bits_withSeed(name.function, strlen(name.function), name.distinction),
            (uint32_t)job->functions.count);
        site->in_clone = name.is_clone;
        if (site->function == job->functions.count)
            *VECTOR_ADD(&job->functions) =
                (struct function){.name = name.function,
                                  .unit = name.unit,
                                  .module = (uint32_t)index,
                                  .entry = name.entry,
                                  .source = work->with_lines ? binary_entry_line(binary, name.entry)
                                                             : (struct source_line){0}};
        if (work->with_lines)
            site->source = binary_line(binary, place->address);
    }
    binary_close(binary);
}

// A hash of the code does not change when only a name or a line does.
static bool may_have_new_names(const struct profile *profile, const struct module *module)
{
    struct stat status;
    return module->id.from_content && profile->facts.started && stat(module->path, &status) == 0 &&
           sys_nanoseconds(status.st_mtim) > profile->facts.started;
}

enum trait {
    TRAIT_NAME,
    TRAIT_UNIT,
    TRAIT_ENTRY,
    TRAITS
};

// Functions have the same key if they agree in their name, their module's name and this trait.
static uint64_t key_of(const struct profile *profile, const struct function *function,
                       enum trait trait)
{
    const char *parts[] = {function->name, profile_module_name(profile, function->module),
                           trait == TRAIT_UNIT && function->unit ? function->unit : ""};
    uint64_t key = trait == TRAIT_ENTRY ? function->entry : 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), key);
    return key;
}

// Namesakes are told apart by their source file, else by their address. Those of two builds of one
// module may agree in both, and are numbered.
static void qualify_namesakes(struct profile *profile)
{
    size_t count = profile->functions.count;
    SCOPED(map) firsts = {0};
    SCOPED_FREE bool *is_shared = NEW_ARRAY(bool, count *TRAITS);
    for (uint32_t i = SPECIAL_SITES; i < count; i++) {
        for (enum trait trait = TRAIT_NAME; trait < TRAITS; trait++) {
            size_t first =
                map_intern(&firsts, trait, key_of(profile, &profile->functions.items[i], trait), i);
            if (first != i)
                is_shared[first * TRAITS + trait] = is_shared[i * TRAITS + trait] = true;
        }
    }
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, count);
    for (size_t i = SPECIAL_SITES; i < count; i++) {
        struct function *function = &profile->functions.items[i];
        const bool *shares = &is_shared[i * TRAITS];
        if (!shares[TRAIT_NAME])
            continue;
        uint32_t first = map_find(&firsts, TRAIT_NAME, key_of(profile, function, TRAIT_NAME));
        if (function->unit && !shares[TRAIT_UNIT])
            function->qualifier = function->unit;
        else if (!shares[TRAIT_ENTRY])
            function->qualifier = arena_format(&profile->arena, "0x%" PRIx64, function->entry);
        else
            function->qualifier = arena_format(&profile->arena, "%" PRIu32, ++numbers[first]);
    }
}

void profile_name_sites(struct profile *profile, enum naming naming)
{
    if (naming == NAMING_NONE)
        return;
    SCOPED_FREE struct job *jobs = NEW_ARRAY(struct job, profile->modules.count);
    for (uint32_t i = SPECIAL_SITES; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        *VECTOR_ADD(&jobs[site->module].places) = (struct place){site->address, i};
    }
    parallel_for(profile->modules.count, name_module,
                 &(struct work){profile, jobs, naming == NAMING_LINES});
    for (struct job *job = jobs; job < jobs + profile->modules.count; job++) {
        VECTOR_EACH(place, &job->places)
            profile->sites.items[place->site].function += (uint32_t)profile->functions.count;
        VECTOR_EACH(function, &job->functions)
            *VECTOR_ADD(&profile->functions) = *function;
        const struct module *module = &profile->modules.items[job - jobs];
        if (job->problem)
            profile_warn(profile, "%s", job->problem);
        else if (job->places.count && !job->has_copy && may_have_new_names(profile, module))
            profile_warn(profile,
                         "%s was written after the recording began; its code looks the same, but "
                         "its names and lines may not be; link with --build-id to be sure",
                         module->path);
        VECTOR_FREE(&job->places);
        VECTOR_FREE(&job->functions);
    }
    qualify_namesakes(profile);
}
