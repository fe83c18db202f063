#include "base/map.h"

#include <string.h>

#include "base/codec.h"
#include "base/hash.h"
#include "base/memory.h"

struct map_entry {
    uint64_t low;
    uint32_t high;
    uint32_t value_after; // value + 1, so that zeroed memory is empty
};

static struct map_entry *locate(const struct map *map, uint32_t high, uint64_t low)
{
    for (size_t slot = hash_pair(high, low);; slot++) {
        struct map_entry *entry = &map->entries[slot & (map->capacity - 1)];
        if (!entry->value_after || (entry->low == low && entry->high == high))
            return entry;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = NEW_ARRAY(struct map_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value_after)
            *locate(map, old.entries[i].high, old.entries[i].low) = old.entries[i];
    free(old.entries);
}

void map_reserve(struct map *map, size_t count)
{
    while (count * 3 >= map->capacity * 2)
        grow(map);
}

uint32_t map_intern(struct map *map, uint32_t high, uint64_t low, uint32_t fresh)
{
    map_reserve(map, map->count);
    struct map_entry *entry = locate(map, high, low);
    if (!entry->value_after) {
        *entry = (struct map_entry){.low = low, .high = high, .value_after = fresh + 1};
        map->count++;
    }
    return entry->value_after - 1;
}

uint32_t map_intern_string(struct map *map, const char *string, uint32_t fresh)
{
    XXH128_hash_t hash = XXH3_128bits(string, strlen(string));
    return map_intern(map, (uint32_t)hash.high64, hash.low64, fresh);
}

uint32_t map_find(const struct map *map, uint32_t high, uint64_t low)
{
    return map->capacity ? locate(map, high, low)->value_after - 1 : NONE;
}

void map_remove(struct map *map, uint32_t high, uint64_t low)
{
    struct map_entry *entry = map->capacity ? locate(map, high, low) : NULL;
    if (!entry || !entry->value_after)
        return;
    // Those that had to pass it move up, or a search would stop at the hole.
    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value_after;
         slot = (slot + 1) & mask) {
        size_t home = hash_pair(map->entries[slot].high, map->entries[slot].low);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].value_after = 0;
    map->count--;
}

void map_code(struct codec *codec, struct map *map)
{
    size_t count = codec_count(codec, map->count);
    for (struct map_entry read = {0}, *entry = map->entries; count--; entry += !codec->arena) {
        while (!codec->arena && !entry->value_after)
            entry++;
        codec_bytes(codec, codec->arena ? &read : entry, sizeof read);
        if (codec->arena && read.value_after)
            map_intern(map, read.high, read.low, read.value_after - 1);
    }
}

void map_drop(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
