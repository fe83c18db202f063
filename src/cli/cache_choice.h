// Where the environment wants the cache, and how large.
#pragma once

#include "profile/profile.h"

struct error *cache_choose(struct profile *profile);
// For every profile from here on, the viewer's included. The strings are borrowed.
void cache_choose_places(struct cache_places chosen);
