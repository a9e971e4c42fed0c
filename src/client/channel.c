#include "client/channel.h"

#include "client/connect.h"
#include "client/settings.h"
#include "client/stack_bounds.h"

enum {
    MIRRORS_SIZE = RING_MIRRORS * RING_MIRROR_SIZE
};

__thread struct client_thread client_thread;
struct channel *client_channel;

// Unlike the channel, these survive a fork, and so tell a child what it has inherited.
static uint32_t flags_for_hello;
static struct ring_header *latest_ring;
static unsigned char *mirrors;

bool channel_start(uint32_t hello_flags)
{
    if (!settings_load())
        return false;
    struct channel *channel = system_map(SYSTEM_PAGE_SIZE, -1);
    mirrors = system_map(MIRRORS_SIZE, -1);
    if (!channel || !mirrors ||
        SYSTEM_CALL(SYS_madvise, channel, SYSTEM_PAGE_SIZE, MADV_WIPEONFORK) != 0 ||
        SYSTEM_CALL(SYS_madvise, mirrors, MIRRORS_SIZE, MADV_WIPEONFORK) != 0)
        return false;
    SYSTEM_CALL(SYS_madvise, mirrors, MIRRORS_SIZE, MADV_NOHUGEPAGE);
    flags_for_hello = hello_flags;
    client_channel = channel;
    return true;
}

void channel_connect(void)
{
    struct channel *channel = client_channel;
    int pid = channel->owner_pid ? channel->owner_pid : (int)SYSTEM_CALL(SYS_getpid);
    void *ring = connect_to_collector(flags_for_hello, pid);
    flags_for_hello |= RING_HELLO_FORKED;
    if (!ring) {
        if (latest_ring)
            latest_ring->unfollowed_children++;
        channel->state = CHANNEL_CLOSED;
        return;
    }
    // No hook of this process has ever touched the parent's ring.
    if (latest_ring)
        SYSTEM_CALL(SYS_munmap, latest_ring, ring_mapping_size(client_settings.capacity));
    latest_ring = ring;
    ring_writer_start(&channel->writer, ring, client_settings.capacity);
    channel->mirrors = mirrors;
    channel->state = CHANNEL_OPEN;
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
    struct ring_header *header = client_channel->writer.header;
    uint64_t progress = collector_progress(header);
    if (!client_settings.block_timeout_us || client_channel->stalled_at == progress + 1)
        return false;

    int64_t start_ns = system_clock_ns(CLOCK_MONOTONIC), waited_ns = 0;
    bool moved = false;
    while (!moved && !header->closed &&
           (uint64_t)waited_ns / 1000 < client_settings.block_timeout_us) {
        system_sleep_us(NAP_US);
        moved = collector_progress(header) != progress || is_drained(header);
        waited_ns = system_clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    header->blocked_ns += (uint64_t)waited_ns;
    if (!moved) {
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
