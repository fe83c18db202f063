// Where the environment wants the cache, and how large.
#pragma once

#include "profile/profile.h"

struct error *cache_choose(struct profile *profile);
