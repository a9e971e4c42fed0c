#include "client/channel.h"

#include "client/connect.h"
#include "client/settings.h"
#include "client/stack_bounds.h"

enum {
    // The last walks mirror the collector's too, and are forgotten with the rest.
    WALKS_OFFSET = RING_MIRRORS * RING_MIRROR_SIZE,
    MIRRORS_SIZE = WALKS_OFFSET + sizeof(struct stack_walks)
};

__thread struct client_thread client_thread;
struct channel *client_channel;

// Unlike the channel, these survive a fork, and so tell a child what it has inherited.
static uint32_t flags_for_hello;
static struct ring_header *latest_ring;
static uint64_t latest_ring_size;
static unsigned char *mirrors;

bool channel_create(void)
{
    if (client_channel)
        return true;
    struct channel *channel = system_map_unforked(SYSTEM_PAGE_SIZE);
    mirrors = system_map_unforked(MIRRORS_SIZE);
    if (!channel || !mirrors)
        return false;
    SYSTEM_CALL(SYS_madvise, mirrors, MIRRORS_SIZE, MADV_NOHUGEPAGE);
    channel->state = CHANNEL_CLOSED;
    client_channel = channel;
    return true;
}

bool channel_start(uint32_t hello_flags)
{
    if (!settings_load() || !channel_create())
        return false;
    flags_for_hello = hello_flags;
    client_channel->state = CHANNEL_UNCONNECTED;
    return true;
}

bool channel_has_collector(void)
{
    return !channel_is_closed() && latest_ring && !ring_is_closed(latest_ring) &&
           (latest_ring->collector || !connect_is_refused());
}

static bool can_walk(void)
{
    return client_purpose == RING_FOR_HEAP && !(flags_for_hello & RING_HELLO_LINKED_IN);
}

static uint64_t ring_size_for(uint64_t capacity)
{
    return ring_mapping_size(capacity) + (can_walk() ? RING_STEPS_SIZE : 0);
}

static void open_on(void *ring, int pid)
{
    struct channel *channel = client_channel;
    latest_ring = ring;
    ring_writer_start(&channel->writer, ring, client_settings.capacity);
    channel->mirrors = mirrors;
    channel->walks = (struct stack_walks *)(mirrors + WALKS_OFFSET);
    channel->steps = can_walk() ? ring_find_steps(ring, client_settings.capacity) : NULL;
    channel->objects_sent = channel->lists_sent = 0;
    channel->stalled_at = 0;
    channel->connected_pid = pid;
    channel->state = CHANNEL_OPEN;
}

void channel_retire(void)
{
    client_channel->state = CHANNEL_CLOSED;
    if (latest_ring && system_map_at(latest_ring, latest_ring_size, -1))
        latest_ring->collector = RING_COLLECTOR_IS_GONE;
    SYSTEM_CALL(SYS_madvise, mirrors, MIRRORS_SIZE, MADV_DONTNEED);
}

int channel_open_anew(const struct ring_settings *settings)
{
    uint64_t size = ring_size_for(settings->capacity);
    int fd = connect_create_ring(size);
    void *ring =
        fd < 0 ? NULL : system_map_at(size <= latest_ring_size ? latest_ring : NULL, size, fd);
    if (!ring) {
        SYSTEM_CALL(SYS_close, fd);
        return -1;
    }
    client_settings = *settings;
    flags_for_hello |= RING_HELLO_FORKED;
    latest_ring_size = size > latest_ring_size ? size : latest_ring_size;
    open_on(ring, (int)SYSTEM_CALL(SYS_getpid));
    return fd;
}

void channel_connect(void)
{
    struct channel *channel = client_channel;
    int pid = channel->owner_pid ? channel->owner_pid : (int)SYSTEM_CALL(SYS_getpid);
    uint64_t size = ring_size_for(client_settings.capacity);
    void *ring = connect_to_collector(size, flags_for_hello, pid);
    flags_for_hello |= RING_HELLO_FORKED;
    if (!ring) {
        if (latest_ring)
            latest_ring->unfollowed_children++;
        channel->state = CHANNEL_CLOSED;
        return;
    }
    // No hook of this process has ever touched the parent's ring.
    if (latest_ring)
        SYSTEM_CALL(SYS_munmap, latest_ring, latest_ring_size);
    latest_ring_size = size;
    open_on(ring, pid);
}

// The abandoned record may have changed a mirror that the collector's copy knows nothing of.
static void repair_abandoned_write(void)
{
    struct channel *channel = client_channel;
    if (channel->state != CHANNEL_OPEN)
        return;
    for (int id = 0; id < RING_LANES; id++)
        channel->writer.header->write_position[id] = channel->writer.lanes[id].position;
    if (!channel->writer.header->sample_in_flight)
        return;
    channel->writer.header->sample_in_flight = 0;
    channel_count_lost(0, 0);
    SYSTEM_CALL(SYS_madvise, channel->mirrors, MIRRORS_SIZE, MADV_DONTNEED);
    if (ring_reserve(&channel->writer, RING_MAIN, RING_MIN_RECORD_SIZE))
        ring_commit(&channel->writer, RING_MAIN, RING_RESET_MIRRORS, RING_MIN_RECORD_SIZE);
    else if (ring_reserve(&channel->writer, RING_SPILL, RING_MIN_RECORD_SIZE))
        ring_commit(&channel->writer, RING_SPILL, RING_RESET_MIRRORS, RING_MIN_RECORD_SIZE);
    else
        channel->state = CHANNEL_CLOSED;
}

bool channel_recover(uintptr_t mark)
{
    // A handler runs a signal frame below the code that it interrupted, whose mark stays intact.
    // Otherwise a handler has left by siglongjmp, and the earlier call will never finish.
    enum {
        SMALLEST_SIGNAL_FRAME = 900
    };
    uintptr_t earlier = client_thread.busy_at;
    if (!stack_is_own(mark) || !stack_is_own(earlier) || stack_is_alternate() ||
        (mark < earlier - SMALLEST_SIGNAL_FRAME && *(const uintptr_t *)earlier == ~earlier))
        return false;
    *(uintptr_t *)mark = ~mark;
    client_thread.busy_at = mark;
    if (client_channel->lock_holder == &client_thread) {
        repair_abandoned_write();
        channel_unlock();
    }
    return true;
}

bool channel_lock_contended(void)
{
    // Counted in naps and not by a clock, which would run on while the process is stopped.
    enum {
        SPINS = 200,
        NAP_US = 50,
        NAPS = 20000
    };
    struct channel *channel = client_channel;
    for (int attempt = 0; attempt < SPINS + NAPS; attempt++) {
        struct client_thread *nobody = NULL;
        if (!channel->lock_holder &&
            atomic_compare_exchange_strong(&channel->lock_holder, &nobody, &client_thread)) {
            if (channel->lock_is_stuck)
                channel->lock_is_stuck = false;
            return true;
        }
        if (channel->lock_is_stuck)
            return false;
        if (attempt < SPINS)
            system_relax();
        else
            system_sleep_us(NAP_US);
    }
    channel->lock_is_stuck = true;
    channel_note_error(RING_ERROR_HIT_TIMEOUT);
    return false;
}

static uint64_t collector_progress(const struct ring_header *header)
{
    return header->read_position[RING_MAIN] + header->read_position[RING_SPILL];
}

static bool is_drained(const struct ring_header *header)
{
    return header->read_position[RING_MAIN] == header->write_position[RING_MAIN] &&
           header->read_position[RING_SPILL] == header->write_position[RING_SPILL];
}

bool channel_wait_for_room(void)
{
    enum {
        NAP_US = 100
    };
    int64_t next_look_ns = 50000000;
    struct ring_header *header = client_channel->writer.header;
    uint64_t progress = collector_progress(header);
    if (!client_settings.block_timeout_us || client_channel->stalled_at == progress + 1)
        return false;

    int64_t start_ns = system_clock_ns(CLOCK_MONOTONIC), waited_ns = 0;
    bool moved = false;
    while (!moved && !ring_is_closed(header) &&
           (uint64_t)waited_ns / 1000 < client_settings.block_timeout_us) {
        system_sleep_us(NAP_US);
        moved = collector_progress(header) != progress || is_drained(header);
        waited_ns = system_clock_ns(CLOCK_MONOTONIC) - start_ns;
        // The kernel cannot mark the death of a collector that had not yet taken this ring up.
        if (!moved && !header->collector && waited_ns > next_look_ns) {
            if (connect_is_refused())
                break;
            next_look_ns += waited_ns < 1000000000 ? waited_ns : 1000000000;
        }
    }
    header->blocked_ns += (uint64_t)waited_ns;
    if (!moved && !ring_is_closed(header)) {
        client_channel->stalled_at = progress + 1;
        channel_note_error(RING_ERROR_HIT_TIMEOUT);
    }
    return moved;
}

void channel_count_lost(uint64_t weight, uint64_t objects)
{
    if (client_channel->state != CHANNEL_OPEN)
        return;
    struct ring_header *header = client_channel->writer.header;
    header->lost_samples++;
    header->lost_weight += weight;
    header->lost_objects += objects;
}

void channel_note_error(enum ring_client_error code)
{
    if (client_channel->state != CHANNEL_OPEN)
        return;
    // A timeout lost data, so it outranks a stack that could not be found.
    _Atomic uint32_t *error = &client_channel->writer.header->client_error;
    if (*error != RING_ERROR_HIT_TIMEOUT)
        *error = code;
}

void channel_note_program(bool replaces_this_one, bool is_beginning)
{
    if (!latest_ring)
        return;
    ++*(is_beginning ? &latest_ring->programs_begun : &latest_ring->programs_failed);
    if (replaces_this_one && client_channel->connected_pid == SYSTEM_CALL(SYS_getpid))
        latest_ring->is_replaced = is_beginning;
}
