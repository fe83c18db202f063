// Hash maps that give dense numbers to pairs of integers, and to strings. Zero is the empty map.
#pragma once

#include <stddef.h>
#include <stdint.h>

// No item: what a lookup of an absent key gives.
#define NONE UINT32_MAX

struct codec;

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

// Makes room for that many keys. Far more than it will hold make a search end at the first place.
void map_reserve(struct map *map, size_t count);
// The value stored under (high, low). An absent key is given `fresh`, which must not be NONE.
uint32_t map_intern(struct map *map, uint32_t high, uint64_t low, uint32_t fresh);
// The same for a string, which is known by its 96-bit hash and not kept.
uint32_t map_intern_string(struct map *map, const char *string, uint32_t fresh);
uint32_t map_find(const struct map *map, uint32_t high, uint64_t low);
// Does nothing if it is absent.
void map_remove(struct map *map, uint32_t high, uint64_t low);
void map_code(struct codec *codec, struct map *map);
// Leaves it empty.
void map_drop(struct map *map);
