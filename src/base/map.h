// A hash table from 64-bit keys to 32-bit values, 12 bytes a slot. All zero is an empty map.
//
// Any key is allowed; the value MAP_NONE is not.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

#define MAP_NONE UINT32_MAX

struct __attribute__((packed, aligned(4))) map_slot {
    uint64_t key;
    uint32_t value_plus_one; // 0 in an empty slot
};

struct map {
    struct map_slot *slots;
    size_t mask, count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return hash_fold(key, HASH_GOLDEN) & map->mask;
}

// The slot that holds `key`, or the empty one where it would go.
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);
    while (map->slots[index].value_plus_one && map->slots[index].key != key)
        index = (index + 1) & map->mask;
    return &map->slots[index];
}

static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->slots ? map_probe(map, key)->value_plus_one - 1 : MAP_NONE;
}

// Not left to the optimizer: gcc deletes calls to a function that does nothing but prefetch.
__attribute__((always_inline)) static inline void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->slots)
        __builtin_prefetch(&map->slots[map_home(map, key)], 1);
}

// Both return the value that `key` had before, or MAP_NONE.
uint32_t map_put(struct map *map, uint64_t key, uint32_t value);
uint32_t map_remove(struct map *map, uint64_t key);

void map_destroy(struct map *map);

static inline uint64_t map_key_of_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
