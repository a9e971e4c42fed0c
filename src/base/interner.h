// Gives each distinct run of bytes a dense id, counting from 0. All zero is an empty interner.
//
// It serves strings and key structs alike; a key struct must have no padding. Stored copies
// end in a zero byte, are aligned to 8, and stay where they are until the interner is destroyed.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/vector.h"

#define INTERNER_NONE UINT32_MAX

struct interned {
    const char *data;
    size_t size;
};

struct interner {
    VECTOR(struct interned) entries;
    struct interner_slot *slots;
    size_t mask;
    struct arena arena;
};

// The bytes are new exactly when the result equals the count before the call.
uint32_t interner_add(struct interner *interner, const void *data, size_t size);
uint32_t interner_find(const struct interner *interner, const void *data, size_t size);
// Finds each key's id plus one, or 0. Several times faster than asking for one after another,
// once the interner has outgrown the processor's caches.
void interner_find_many(const struct interner *interner, const struct interned *keys, size_t count,
                        uint32_t *ids_plus_one);
void interner_destroy(struct interner *interner);

static inline uint32_t interner_add_string(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

static inline const void *interner_get(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].data;
}

static inline uint32_t interner_count(const struct interner *interner)
{
    return (uint32_t)interner->entries.count;
}
