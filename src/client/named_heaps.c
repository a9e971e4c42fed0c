#include "client/named_heaps.h"

#include "client/address_set.h"
#include "client/channel.h"
#include "client/heap_events.h"
#include "client/settings.h"
#include "client/threshold.h"

// A thread has one countdown for all named heaps. It counts intervals, in these units.
#define ONE_INTERVAL (UINT64_C(1) << 56)

// A slot is claimed by its name's hash, so that nobody waits for the claimant to fill it in.
static struct {
    _Atomic uint64_t name_hash, interval_plus_one;
} slots[RING_HEAPS];

static size_t name_size_of(const struct trueprof_heap *heap)
{
    size_t size = 0;
    while (heap->name && heap->name[size] && size < RING_HEAP_NAME_SIZE - 1)
        size++;
    return size;
}

// Returns 0 if there are too many names.
static NOINLINE uint64_t find_slot(struct trueprof_heap *heap)
{
    uint64_t hash = hash_bytes(heap->name, name_size_of(heap)) | 1;
    for (uint64_t index = 1; index < RING_HEAPS; index++) {
        uint64_t owner = 0, unset = 0, interval = heap->interval_bytes;
        if (!atomic_compare_exchange_strong(&slots[index].name_hash, &owner, hash) && owner != hash)
            continue;
        interval = interval < RING_MAX_INTERVAL ? interval : RING_MAX_INTERVAL;
        atomic_compare_exchange_strong(&slots[index].interval_plus_one, &unset, interval + 1);
        __atomic_store_n(&heap->reserved, index, __ATOMIC_RELEASE);
        return index;
    }
    return 0;
}

static inline uint64_t slot_of(struct trueprof_heap *heap)
{
    uint64_t index = __atomic_load_n(&heap->reserved, __ATOMIC_ACQUIRE);
    return LIKELY(index - 1 < RING_HEAPS - 1) ? index : find_slot(heap);
}

// Distinct for distinct addresses, and spread out even for blocks that are numbered 1, 2, 3.
static inline uint64_t key_of(uint64_t slot, uint64_t block)
{
    uint64_t low = (block ^ hash_fold(block >> RING_HEAP_SHIFT, HASH_GOLDEN)) * HASH_GOLDEN;
    return slot << RING_HEAP_SHIFT | (low & ((UINT64_C(1) << RING_HEAP_SHIFT) - 1));
}

static bool is_sampled(size_t size, uint64_t interval, struct sample *sample)
{
    struct client_thread *thread = &client_thread;
    *sample = (struct sample){size, size};
    if (interval == 1)
        return true;
    if (UNLIKELY(!thread->named_countdown)) {
        thread->named_random = sampler_fresh_seed();
        thread->named_countdown = threshold_draw(&thread->named_random, ONE_INTERVAL);
    }
    uint64_t byte = ONE_INTERVAL / interval;
    if (LIKELY((unsigned __int128)size * byte < thread->named_countdown)) {
        thread->named_countdown -= size * byte;
        return false;
    }
    sample->weight = size - thread->named_countdown / byte + interval;
    thread->named_countdown = threshold_draw(&thread->named_random, ONE_INTERVAL);
    return true;
}

void named_heaps_allocated(struct trueprof_heap *heap, uint64_t block, size_t size,
                           const void *caller)
{
    if (channel_is_closed())
        return;
    uint64_t slot = slot_of(heap), interval = slot ? slots[slot].interval_plus_one - 1 : 0;
    struct sample sample;
    interval = interval ? interval : client_settings.interval;
    if (LIKELY(!is_sampled(size, interval, &sample)))
        return;
    struct ring_heap description = {.interval = interval, .caller = (uintptr_t)caller};
    for (size_t i = name_size_of(heap); i-- > 0;)
        description.name[i] = heap->name[i];
    if (slot)
        heap_events_allocated_in(&description, key_of(slot, block), &sample);
    else
        heap_events_count_lost(&sample);
}

void named_heaps_freeing(struct trueprof_heap *heap, uint64_t block)
{
    uint64_t slot = channel_is_closed() ? 0 : slot_of(heap);
    if (slot && UNLIKELY(address_set_may_hold((const void *)key_of(slot, block))))
        heap_events_freeing((const void *)key_of(slot, block));
}
