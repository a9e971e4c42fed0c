// The client's end of a ring. The caller sees to it that one thread writes at a time.
#pragma once

#include <stdbool.h>

#include "ring/ring.h"

struct ring_writer {
    struct ring_header *header;
    struct ring_lane lanes[RING_LANES];
    uint64_t known_read[RING_LANES]; // so that most writes leave the collector's cache line alone
};

static inline void ring_writer_start(struct ring_writer *writer, void *mapping, uint64_t capacity)
{
    *writer = (struct ring_writer){.header = mapping};
    ring_find_lanes(mapping, capacity, writer->lanes);
}

static inline bool ring_backlog_within(struct ring_writer *writer, enum ring_lane_id id,
                                       uint64_t limit)
{
    if (writer->lanes[id].position - writer->known_read[id] <= limit)
        return true;
    // Pairs with the release in ring_reader_release: the collector is done with those bytes.
    writer->known_read[id] =
        atomic_load_explicit(&writer->header->read_position[id], memory_order_acquire);
    return writer->lanes[id].position - writer->known_read[id] <= limit;
}

// Where a record of at most `size` bytes may be written, or null while there is no room.
// A reservation that is not committed leaves no trace.
static inline void *ring_reserve(struct ring_writer *writer, enum ring_lane_id id, uint64_t size)
{
    struct ring_lane *lane = &writer->lanes[id];
    if (id == RING_MAIN && !ring_backlog_within(writer, RING_SPILL, 0))
        return NULL;
    return ring_backlog_within(writer, id, lane->capacity - size) ? ring_lane_cursor(lane) : NULL;
}

// Publishes the reserved record, whose header this fills in.
static inline void ring_commit(struct ring_writer *writer, enum ring_lane_id id, uint16_t kind,
                               uint64_t size)
{
    struct ring_lane *lane = &writer->lanes[id];
    struct ring_record *record = ring_lane_cursor(lane);
    uint64_t words[2];
    __builtin_memcpy(words, record + 1, sizeof words);
    *record = (struct ring_record){(uint32_t)size, kind,
                                   ring_check(lane->position, (uint32_t)size, kind, words)};
    ring_lane_advance(lane, size);
    // The collector read these lines last, so claiming them takes long enough to start early.
    for (uint64_t ahead = 0; ahead < size && ahead < RING_PREFETCH_DISTANCE; ahead += 64)
        __builtin_prefetch((unsigned char *)record + RING_PREFETCH_DISTANCE + ahead, 1);
    // Pairs with the acquire in ring_reader_refresh.
    atomic_store_explicit(&writer->header->write_position[id], lane->position,
                          memory_order_release);
}
