#include "base/interner.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/memory.h"

struct interner_slot {
    uint32_t hash;
    uint32_t id_plus_one; // 0 in an empty slot
};

static struct interner_slot *probe(const struct interner *interner, uint32_t hash, const void *data,
                                   size_t size)
{
    for (size_t i = hash & interner->mask;; i = (i + 1) & interner->mask) {
        struct interner_slot *slot = &interner->slots[i];
        if (!slot->id_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;
        const struct interned *entry = &interner->entries.items[slot->id_plus_one - 1];
        if (entry->size == size && (size == 0 || memcmp(entry->data, data, size) == 0))
            return slot;
    }
}

static void grow(struct interner *interner)
{
    size_t capacity = interner->slots ? (interner->mask + 1) * 2 : 64;
    struct interner_slot *slots = NEW_ARRAY(struct interner_slot, capacity);
    for (size_t old = 0; interner->slots && old <= interner->mask; old++) {
        if (!interner->slots[old].id_plus_one)
            continue;
        size_t i = interner->slots[old].hash & (capacity - 1);
        while (slots[i].id_plus_one)
            i = (i + 1) & (capacity - 1);
        slots[i] = interner->slots[old];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->mask = capacity - 1;
}

uint32_t interner_add(struct interner *interner, const void *data, size_t size)
{
    if (!interner->slots || interner->entries.count * 2 > interner->mask)
        grow(interner);
    uint32_t hash = (uint32_t)hash_bytes(data, size);
    struct interner_slot *slot = probe(interner, hash, data, size);
    if (!slot->id_plus_one) {
        VECTOR_PUSH(&interner->entries, {arena_copy(&interner->arena, data, size), size});
        *slot = (struct interner_slot){hash, (uint32_t)interner->entries.count};
    }
    return slot->id_plus_one - 1;
}

uint32_t interner_find(const struct interner *interner, const void *data, size_t size)
{
    if (!interner->slots)
        return INTERNER_NONE;
    return probe(interner, (uint32_t)hash_bytes(data, size), data, size)->id_plus_one - 1;
}

void interner_find_many(const struct interner *interner, const struct interned *keys, size_t count,
                        uint32_t *ids_plus_one)
{
    enum {
        BATCH = 64
    };
    memset(ids_plus_one, 0, count * sizeof *ids_plus_one);
    for (size_t first = 0; interner->slots && first < count; first += BATCH) {
        // A look-up reads a slot, an entry and its bytes. Each step is fetched for a whole batch.
        uint32_t hashes[BATCH], *ids = ids_plus_one + first;
        const struct interned *batch = keys + first;
        size_t size = MIN(count - first, (size_t)BATCH);
        for (size_t i = 0; i < size; i++) {
            hashes[i] = (uint32_t)hash_bytes(batch[i].data, batch[i].size);
            __builtin_prefetch(&interner->slots[hashes[i] & interner->mask]);
        }
        for (size_t i = 0; i < size; i++) {
            size_t at = hashes[i] & interner->mask;
            while (interner->slots[at].id_plus_one && interner->slots[at].hash != hashes[i])
                at = (at + 1) & interner->mask;
            if ((ids[i] = interner->slots[at].id_plus_one))
                __builtin_prefetch(&interner->entries.items[ids[i] - 1]);
        }
        for (size_t i = 0; i < size; i++) {
            if (!ids[i])
                continue;
            const char *bytes = interner->entries.items[ids[i] - 1].data;
            __builtin_prefetch(bytes);
            __builtin_prefetch(bytes + batch[i].size);
        }
        for (size_t i = 0; i < size; i++)
            ids[i] = probe(interner, hashes[i], batch[i].data, batch[i].size)->id_plus_one;
    }
}

void interner_destroy(struct interner *interner)
{
    VECTOR_FREE(&interner->entries);
    free(interner->slots);
    arena_destroy(&interner->arena);
    *interner = (struct interner){0};
}
