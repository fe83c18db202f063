#include "profile/module_search.h"

#include "base/hash.h"
#include "profile/frames_join.h"
#include "profile/open_modules.h"
#include "profile/stored_frames.h"

static struct module *module_of(const struct module_search *search)
{
    return &search->profile->modules.items[search->module];
}

static const char *place_of(const struct module_search *search)
{
    const char *name = module_of(search)->name;
    const struct cache_places *places = &search->profile->cache_places;
    return string_ends_with(name, ".so") || strstr(name, ".so.") ? places->libraries
                                                                 : places->executables;
}

static struct cache cache_of(const struct module_search *search)
{
    struct cache cache = search->profile->cache;
    cache.directory = place_of(search) ? place_of(search) : cache.directory;
    return cache;
}

static struct cache_key key_of(const struct module_search *search, const struct binary *binary)
{
    uint64_t variant = hash_pair(stored_frames_version(), binary_fingerprint(binary));
    variant = hash_pair(variant, search->naming);
    VECTOR_EACH(map, &search->profile->sources.maps) // loops are held against their source
        variant = XXH3_64bits_withSeed(*map, strlen(*map), variant);
    VECTOR_EACH(directory, &search->profile->sources.directories)
        variant = XXH3_64bits_withSeed(*directory, strlen(*directory), variant);
    VECTOR_EACH(place, &search->found.places)
        variant = hash_pair(variant, place->address);
    const struct module_id *id = &module_of(search)->id;
    return (struct cache_key){cursor_over(id->bytes, id->size), variant};
}

static bool load(const struct module_search *search, struct cache_key key,
                 struct module_frames *found)
{
    struct cursor bytes;
    size_t given = search->found.places.count;
    SCOPED(module_frames) stored = {0};
    struct cache cache = cache_of(search);
    if (!cache_load(&cache, key, &module_of(search)->names, &bytes) ||
        !stored_frames_read(&stored, bytes, search->module) ||
        (given && stored.places.count != given))
        return false;
    for (size_t i = 0; i < given; i++)
        stored.places.items[i].site = search->found.places.items[i].site;
    *found = stored;
    stored = (struct module_frames){0};
    return true;
}

static int store(const struct module_search *search, struct cache_key key)
{
    SCOPED(text) bytes = {0};
    stored_frames_write(&bytes, &search->found);
    struct cache cache = cache_of(search);
    return cache_store(&cache, key, bytes.chars, bytes.length);
}

// Without places it searches all of the code.
static void search_module(struct module_search *search)
{
    struct module *module = module_of(search);
    struct binary *binary = profile_open_module(search->profile, module, &module->names);
    module->path = binary_path(binary);
    module->written = binary_written(binary, module->recorded);
    search->has_code = binary_next_section(binary, 0).end;
    bool is_whole = !search->found.places.count;
    // A library may hold thousands of cubins, which would push all else out.
    bool uses_cache = !module->cubin && cache_of(search).directory && cache_of(search).capacity &&
                      stored_frames_version() &&
                      (is_whole || place_of(search) || batches_has_much_dwarf(binary));
    struct cache_key key = uses_cache ? key_of(search, binary) : (struct cache_key){0};
    struct module_frames found;
    bool was_cached = uses_cache && load(search, key, &found);
    struct batches_task task = {binary, search->module, search->naming, &module->names,
                                search->progress};
    if (!was_cached)
        found = is_whole ? batches_inspect(&task) : batches_find(&task, &search->found);
    module_frames_drop(&search->found);
    search->found = found;
    search->problem = binary_any_problem(binary);
    binary_close(binary);
    // A problem must be told again, and may be gone by then.
    if (uses_cache && !was_cached && !search->problem)
        search->cache_error = store(search, key);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

void module_search_places(struct module_search *search)
{
    VECTOR_SORT(&search->found.places, by_address);
    if (search->found.places.count)
        search_module(search);
}

void module_search_all(struct module_search *search)
{
    search_module(search);
}

void module_search_report(struct module_search *search)
{
    struct profile *profile = search->profile;
    frames_join_profile(profile, &search->found);
    if (search->problem)
        profile_warn(profile, "%s", search->problem);
    if (search->cache_error && place_of(search))
        profile_warn(profile,
                     "cannot keep derived data in %s: %s; choose a directory where you can write",
                     place_of(search), strerror(search->cache_error));
    else if (search->cache_error && profile->cache_was_chosen)
        profile_warn(profile,
                     "cannot write to the cache in %s: %s; set SONDE_CACHE_DIR to a directory "
                     "where you can",
                     profile->cache.directory, strerror(search->cache_error));
}
