#include "client/heap_events.h"

#include "client/address_set.h"
#include "client/channel.h"
#include "client/objects.h"
#include "client/settings.h"
#include "client/stack_copy.h"

const enum ring_purpose client_purpose = RING_FOR_HEAP;

// Releases that could not take the lock, because they interrupted its holder or it is stuck.
// Whoever locks next reports them before anything else, which keeps them in order.
enum {
    DEFERRED_SLOTS = 512
};
static _Atomic uint64_t deferred[DEFERRED_SLOTS];
static _Atomic bool any_deferred;
static bool sees_unloads; // the loader frees through us

static void count_lost_free(void)
{
    if (client_channel->state == CHANNEL_OPEN)
        client_channel->writer.header->lost_frees++;
}

static void defer_release(uint64_t key)
{
    for (size_t i = 0; i < DEFERRED_SLOTS; i++) {
        uint64_t empty = 0;
        if (!deferred[i] && atomic_compare_exchange_strong(&deferred[i], &empty, key)) {
            any_deferred = true;
            return;
        }
    }
    count_lost_free();
}

// Frees `from` if `to` is 0. It never waits: the spill takes what the main lane cannot.
static void write_release(uint64_t from, uint64_t to)
{
    struct ring_writer *writer = &client_channel->writer;
    size_t size = to ? sizeof(struct ring_move) : sizeof(struct ring_free);
    enum ring_lane_id lane = RING_MAIN;
    struct ring_move *record = ring_reserve(writer, lane, size);
    if (UNLIKELY(!record))
        record = ring_reserve(writer, lane = RING_SPILL, size);
    if (UNLIKELY(!record)) {
        count_lost_free();
        return;
    }
    record->from = from;
    if (to)
        record->to = to;
    ring_commit(writer, lane, to ? RING_MOVE : RING_FREE, size);
}

// `key` is an address or a ticket. Returns whether the collector knew it.
static bool release(uint64_t key, uint64_t to)
{
    uint64_t reasons = key & RING_IN_TRANSIT ? ADDRESS_SAMPLED : address_set_take(key);
    if (UNLIKELY(reasons & ADDRESS_LINK_MAP))
        objects_note_unload();
    if (!(reasons & ADDRESS_SAMPLED) || client_channel->state != CHANNEL_OPEN)
        return false;
    write_release(key, to);
    return true;
}

static NOINLINE void report_deferred(void)
{
    any_deferred = false;
    for (size_t i = 0; i < DEFERRED_SLOTS; i++)
        if (deferred[i])
            release(atomic_exchange(&deferred[i], 0), 0);
}

static inline bool lock(void)
{
    if (!channel_lock())
        return false;
    if (UNLIKELY(atomic_load_explicit(&any_deferred, memory_order_relaxed)))
        report_deferred();
    return true;
}

static inline void leave(void)
{
    if (UNLIKELY(atomic_load_explicit(&any_deferred, memory_order_relaxed)) && lock())
        channel_unlock();
    channel_leave();
}

static void watch_link_map(const struct link_map *map)
{
    address_set_add((uintptr_t)map, ADDRESS_LINK_MAP);
}

// A forked child starts with nothing in use. Called with the lock held.
static NOINLINE void connect_afresh(void)
{
    bool by_raw_clone = !client_channel->owner_pid;
    if (by_raw_clone) {
        objects_after_fork();
        sampler_reseed();
    }
    bool changed = objects_changed();
    address_set_clear();
    // Without its link_maps in the set, an unload would go unnoticed.
    for (const struct link_map *map = _r_debug.r_map; map && sees_unloads && !changed;
         map = map->l_next)
        watch_link_map(map);
    if (changed)
        objects_note_unload();
    channel_connect();
}

// Returns with the lock held and room for `size` bytes, behind a current list of objects.
static struct ring_allocation *lock_and_reserve(size_t size)
{
    struct channel *channel = client_channel;
    for (bool refreshed = false; lock();) {
        if (UNLIKELY(channel->state == CHANNEL_UNCONNECTED))
            connect_afresh();
        // The size may have been planned for the ring of an earlier recording.
        bool is_open = channel->state == CHANNEL_OPEN &&
                       size <= ring_max_record_size(client_settings.capacity);
        bool refresh = is_open && !refreshed && objects_changed();
        void *record = is_open && !refresh && objects_send()
                           ? ring_reserve(&channel->writer, RING_MAIN, size)
                           : NULL;
        if (LIKELY(record))
            return record;
        channel_unlock();
        if (refresh) {
            objects_refresh(false);
            refreshed = true;
        } else if (!is_open || !channel_wait_for_room()) {
            break;
        }
    }
    return NULL;
}

// Returns the record's size, or 0 if the stack has to be copied.
static ALWAYS_INLINE size_t write_walk(struct ring_walked_allocation *record,
                                       const struct ring_stack *stack,
                                       const struct ring_saved_registers *registers)
{
    const struct channel *channel = client_channel;
    uint64_t list =
        atomic_load_explicit(&channel->writer.header->steps_hold_for, memory_order_acquire);
    if (!list || list != channel->lists_sent || !channel->steps ||
        stack->mirror == RING_NO_MIRROR || stack->alternate_line_count ||
        !stack_walk(channel->walks, channel->steps, list, stack, registers, &record->walk))
        return 0;
    return sizeof *record + record->walk.count * sizeof(uint64_t);
}

static ALWAYS_INLINE bool write_allocation(const struct ring_heap *heap, uintptr_t address,
                                           uint64_t size, uint64_t replaces,
                                           const struct ring_saved_registers *registers)
{
    struct stack_plan plan;
    stack_plan(registers->sp, &plan);
    size_t fixed_size = sizeof(struct ring_allocation) + (heap ? sizeof *heap : 0);
    struct ring_allocation *record = lock_and_reserve(fixed_size + plan.max_size);
    if (!record)
        return false;
    address_set_prefetch(address);
    channel_begin_sample();
    record->block = (struct ring_block){address, size, replaces};
    enum ring_record_kind kind = RING_WALKED_ALLOCATION;
    size_t written = heap ? 0 : write_walk((void *)record, &plan.stack, registers);
    if (!written) {
        kind = heap ? RING_NAMED_ALLOCATION : RING_ALLOCATION;
        record->registers = *registers;
        if (heap)
            *(struct ring_heap *)(record + 1) = *heap;
        written =
            fixed_size + stack_copy(&plan, &record->stack, (unsigned char *)record + fixed_size);
    }
    // With no memory to remember it by, the block's free will be missed.
    if (UNLIKELY(!address_set_add(address, ADDRESS_SAMPLED)))
        count_lost_free();
    channel_commit_sample(kind, written);
    channel_unlock();
    return true;
}

void heap_events_count_lost(const struct sample *sample)
{
    channel_count_lost(sample->weight,
                       sample->size ? (sample->weight + sample->size / 2) / sample->size : 1);
}

static ALWAYS_INLINE void report_allocation(const struct ring_heap *heap, uintptr_t address,
                                            const struct sample *sample, uint64_t replaces)
{
    struct ring_saved_registers registers;
    bool written = false;
    uintptr_t mark;
    if (channel_enter(&mark)) {
        system_capture_registers(&registers);
        written = write_allocation(heap, address, sample->size, replaces, &registers);
        leave();
    }
    if (LIKELY(written))
        return;
    heap_events_count_lost(sample);
    if (replaces)
        heap_events_after_realloc(replaces, NULL);
}

void heap_events_allocated(const void *block, const struct sample *sample, uint64_t replaces)
{
    report_allocation(NULL, (uintptr_t)block, sample, replaces);
}

void heap_events_allocated_in(const struct ring_heap *heap, uint64_t key,
                              const struct sample *sample)
{
    report_allocation(heap, key, sample, 0);
}

// Reports that `key` is released or moves `to` a ticket or, back again, to an address.
static bool report_release(uint64_t key, uint64_t to)
{
    if (!key || channel_is_closed())
        return false;
    bool known = false;
    uintptr_t mark;
    if (!channel_enter(&mark)) {
        defer_release(key);
        return false;
    }
    if (lock()) {
        known = release(key, to);
        if (known && to && !(to & RING_IN_TRANSIT))
            address_set_add(to, ADDRESS_SAMPLED);
        channel_unlock();
    } else {
        defer_release(key);
    }
    leave();
    return known;
}

void heap_events_freeing(const void *block)
{
    report_release((uintptr_t)block, 0);
}

uint64_t heap_events_before_realloc(const void *block)
{
    // No two calls in progress have the same frame.
    uint64_t ticket = RING_IN_TRANSIT | (uintptr_t)__builtin_frame_address(0);
    return report_release((uintptr_t)block, ticket) ? ticket : 0;
}

void heap_events_after_realloc(uint64_t ticket, const void *kept)
{
    report_release(ticket, (uintptr_t)kept);
}

void heap_events_start(uint32_t hello_flags)
{
    uintptr_t mark;
    if (!channel_start(hello_flags) || !channel_enter(&mark))
        return;
    sees_unloads =
        !(hello_flags & (RING_HELLO_OWN_MALLOC | RING_HELLO_EARLIER_MALLOC | RING_HELLO_LINKED_IN));
    objects_start(watch_link_map);
    if (sees_unloads)
        objects_refresh(false);
    else
        objects_list_once();
    channel_connect();
    if (client_channel->state == CHANNEL_OPEN)
        objects_send();
    channel_leave();
}

void heap_events_start_late(bool loader_frees_through_us)
{
    sees_unloads = loader_frees_through_us;
    objects_start(watch_link_map);
    if (!sees_unloads)
        objects_list_once();
}

void heap_events_before_fork(void)
{
    uintptr_t mark;
    if (channel_is_closed() || !channel_enter(&mark))
        return;
    if (lock()) {
        bool changed = objects_changed();
        channel_unlock();
        if (changed)
            objects_refresh(false);
    }
    leave();
}

void heap_events_after_fork_in_child(void)
{
    if (!client_channel)
        return;
    client_channel->owner_pid = (int)SYSTEM_CALL(SYS_getpid);
    objects_after_fork();
    sampler_reseed();
}
