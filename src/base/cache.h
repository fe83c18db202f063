// A directory of results that can be made again, capped in size. Any number of processes and
// threads may use it at once.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

// Zero keeps nothing.
struct cache {
    const char *directory;
    uint64_t capacity; // in bytes
};

// An entry's file is named after both, in hexadecimal.
struct cache_key {
    struct cursor subject;
    uint64_t variant;
};

// The entry's bytes, aligned and in `arena`. False if there is none, or it is damaged.
bool cache_load(const struct cache *cache, struct cache_key key, struct arena *arena,
                struct cursor *bytes);
// Makes room by removing the entries that were used longest ago, and no other file. One that is too
// large is left out. Returns 0 or an error number.
int cache_store(const struct cache *cache, struct cache_key key, const void *bytes, size_t size);
