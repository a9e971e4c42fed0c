#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

static void grow(struct map *map)
{
    struct map old = *map;
    size_t capacity = old.slots ? (old.mask + 1) * 2 : 16;
    map->slots = NEW_ARRAY(struct map_slot, capacity);
    map->mask = capacity - 1;
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].value_plus_one)
            *map_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t map_put(struct map *map, uint64_t key, uint32_t value)
{
    // Short runs are much faster, and in a small table they cost little.
    enum {
        SMALL = 1 << 15
    };
    if (!map->slots || map->count * 8 >= map->mask * (map->mask < SMALL ? 2 : 5))
        grow(map);
    struct map_slot *slot = map_probe(map, key);
    uint32_t previous = slot->value_plus_one - 1;
    map->count += previous == MAP_NONE;
    *slot = (struct map_slot){key, value + 1};
    return previous;
}

uint32_t map_remove(struct map *map, uint64_t key)
{
    if (!map->slots)
        return MAP_NONE;
    size_t hole = (size_t)(map_probe(map, key) - map->slots);
    uint32_t previous = map->slots[hole].value_plus_one - 1;
    if (previous == MAP_NONE)
        return MAP_NONE;

    // Pull later entries of the run into the hole, so that no tombstone is needed.
    for (size_t i = (hole + 1) & map->mask; map->slots[i].value_plus_one; i = (i + 1) & map->mask) {
        size_t displacement = (i - map_home(map, map->slots[i].key)) & map->mask;
        if (displacement >= ((i - hole) & map->mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value_plus_one = 0;
    map->count--;
    return previous;
}

void map_destroy(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
