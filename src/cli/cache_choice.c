#include "cli/cache_choice.h"

#include "base/environment.h"
#include "cli/values.h"

enum {
    DEFAULT_CAPACITY = 256 << 20
};

static struct cache_places places;

void cache_choose_places(struct cache_places chosen)
{
    places = chosen;
}

struct error *cache_choose(struct profile *profile)
{
    const char *chosen = environment_option("SONDE_CACHE_DIR"),
               *common = environment_option("XDG_CACHE_HOME"), *home = environment_option("HOME");
    struct cache cache = {chosen, DEFAULT_CAPACITY};
    TRY(values_parse_bytes("SONDE_CACHE_SIZE", environment_option("SONDE_CACHE_SIZE"),
                           &cache.capacity));
    if (!chosen && common && *common == '/') // its specification rules out a relative one
        cache.directory = arena_format(&profile->arena, "%s/sonde", common);
    else if (!chosen && home)
        cache.directory = arena_format(&profile->arena, "%s/.cache/sonde", home);
    if (cache.directory || places.libraries || places.executables)
        profile->cache = cache;
    profile->cache_places = places;
    profile->cache_was_chosen = chosen != NULL;
    return NULL;
}
