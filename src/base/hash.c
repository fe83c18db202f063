// xxHash's code, in one place: inlined in each user, it takes a large part of the build's time.
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include "base/hash.h"
