#include "base/interner.h"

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

void interner_destroy(struct interner *interner)
{
    VECTOR_FREE(&interner->entries);
    free(interner->slots);
    arena_destroy(&interner->arena);
    *interner = (struct interner){0};
}
