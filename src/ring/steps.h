// Unwinding rules that the collector lends a client, in a table behind its ring.
//
// At short intervals, comparing a whole stack with its last copy costs far more than following
// its return addresses. So the collector writes down each simple rule that it has used, and a
// client that finds one for every frame sends the addresses in place of the stack.
//
// The header's `steps_hold_for` says for which list of objects, counting from 1, the rules hold.
// A client walks only while that is the last list that it sent, so the collector may empty the
// table when it takes the next. At other times entries are only added.
#pragma once

#include "ring/ring.h"

enum ring_step_kind {
    RING_STEP_FROM_SP, // the frame's CFA is that register plus `cfa_offset`
    RING_STEP_FROM_BP,
    RING_STEP_ROOT,
};

struct ring_rule {
    uint32_t cfa_offset;
    int16_t bp_offset; // in words, from the CFA to the caller's bp; 0 if that is unchanged
    uint16_t kind;
};

struct ring_step {
    _Atomic uint64_t key; // written last; 0 in an empty slot
    _Atomic struct ring_rule rule;
};

// A key is a return address, or with this bit an instruction's own.
#define RING_KEY_IS_EXACT (UINT64_C(1) << 63)

enum {
    RING_STEP_BITS = 15,
    RING_STEP_PROBES = 8,
    RING_STEPS_SIZE = ((1 << RING_STEP_BITS) + 256) * sizeof(struct ring_step),
    RING_DEEPEST_WALK = 1024,
};

static inline struct ring_step *ring_find_steps(void *mapping, uint64_t capacity)
{
    return (struct ring_step *)((char *)mapping + ring_mapping_size(capacity));
}

// The slot that has this key, or else an empty one for it. Null if its neighbourhood is full.
static inline struct ring_step *ring_step_slot(struct ring_step *steps, uint64_t key)
{
    struct ring_step *slot = steps + (key * HASH_GOLDEN >> (64 - RING_STEP_BITS));
    for (int probes = 0; probes < RING_STEP_PROBES; probes++, slot++) {
        uint64_t found = atomic_load_explicit(&slot->key, memory_order_relaxed);
        if (__builtin_expect(found == key, 1) || !found)
            return slot;
    }
    return NULL;
}

// `key` must not be 0.
static inline bool ring_step_find(struct ring_step *steps, uint64_t key, struct ring_rule *rule)
{
    struct ring_step *slot = ring_step_slot(steps, key);
    // Pairs with the release in ring_step_add.
    if (!slot || atomic_load_explicit(&slot->key, memory_order_acquire) != key)
        return false;
    *rule = atomic_load_explicit(&slot->rule, memory_order_relaxed);
    return true;
}

static inline void ring_step_add(struct ring_step *steps, uint64_t key, struct ring_rule rule)
{
    struct ring_step *slot = ring_step_slot(steps, key);
    if (!slot || atomic_load_explicit(&slot->key, memory_order_relaxed))
        return;
    atomic_store_explicit(&slot->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&slot->key, key, memory_order_release);
}
