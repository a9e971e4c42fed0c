// The shared memory through which one process sends records to the collector.
//
// Guarantees:
// - There is one writer at a time, and it publishes a record only once it is complete. A writer
//   that dies or stops midway leaves no hole: it costs that record and blocks no earlier one.
// - A record is contiguous. One that starts near the end of its lane runs on into slack, and
//   the next starts at the beginning.
// - Records that must not be lost (frees) go to a second lane, the spill, when the main one is
//   full. The main lane takes nothing more until the spill has been read, so reading the main
//   lane and then the spill gives the order of writing.
// - Loss is counted in the header, where it needs no free space.
//
// The target can overwrite any of it at any time. The reader copies each position and length
// once and checks the copy; the writer keeps its own positions privately.
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

enum ring_lane_id {
    RING_MAIN,
    RING_SPILL,
    RING_LANES,
};

enum ring_client_error {
    RING_ERROR_NONE,
    RING_ERROR_HIT_TIMEOUT,
    RING_ERROR_INVALID_STACK_BOUNDS,
};

enum {
    RING_COLLECTOR_IS_GONE = 1 << 30,
    RING_HEADER_SIZE = 4096,
    RING_PREFETCH_DISTANCE = 2048,
    RING_MIN_CAPACITY = 64 << 10,
    RING_DEFAULT_CAPACITY = 8 << 20,
    RING_MAX_CAPACITY = 1 << 30,
    RING_SPILL_CAPACITY = 16 << 20, // a million frees; untouched pages cost nothing
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has its own cache lines
struct ring_header {
    // Written by the client. Positions count bytes since the start, and never wrap.
    alignas(64) _Atomic uint64_t write_position[RING_LANES];
    _Atomic uint32_t sample_in_flight; // still set after an exit: that sample was lost

    // The collector takes these counts out as it goes.
    alignas(64) _Atomic uint64_t lost_samples;
    _Atomic uint64_t lost_weight;  // what they stood for: bytes, or nanoseconds of CPU
    _Atomic uint64_t lost_objects; // likewise, in blocks
    _Atomic uint64_t lost_frees;
    _Atomic uint64_t blocked_ns;
    _Atomic uint64_t unfollowed_children; // forked, and then unable to reach the collector
    _Atomic uint64_t unsampled_threads;   // for which there was no CPU timer to be had
    _Atomic uint64_t programs_begun, programs_failed; // by exec or spawn
    _Atomic uint32_t client_error;
    _Atomic uint32_t is_replaced; // by an exec

    // Written by the collector.
    alignas(64) _Atomic uint64_t read_position[RING_LANES];
    alignas(64) _Atomic uint32_t collector; // with RING_COLLECTOR_IS_GONE, nothing more is read
    _Atomic uint64_t steps_hold_for;        // see steps.h
};

static inline bool ring_is_closed(const struct ring_header *header)
{
    return atomic_load_explicit(&header->collector, memory_order_relaxed) & RING_COLLECTOR_IS_GONE;
}

struct ring_record {
    uint32_t size; // with this header; a multiple of 8, and at least RING_MIN_RECORD_SIZE
    uint16_t kind;
    uint16_t check;
};

enum {
    RING_MIN_RECORD_SIZE = sizeof(struct ring_record) + sizeof(uint64_t)
};

// One side's private view of a lane.
struct ring_lane {
    unsigned char *data;
    uint64_t capacity; // a power of two
    uint64_t position;
};

static inline uint64_t ring_max_record_size(uint64_t capacity)
{
    return capacity / 4;
}

// A client that can walk its stacks makes its file RING_STEPS_SIZE larger.
static inline uint64_t ring_mapping_size(uint64_t capacity)
{
    return RING_HEADER_SIZE + capacity + ring_max_record_size(capacity) + RING_SPILL_CAPACITY +
           RING_HEADER_SIZE;
}

static inline void ring_find_lanes(void *mapping, uint64_t capacity,
                                   struct ring_lane lanes[RING_LANES])
{
    unsigned char *data = (unsigned char *)mapping + RING_HEADER_SIZE;
    lanes[RING_MAIN] = (struct ring_lane){data, capacity, 0};
    lanes[RING_SPILL] = (struct ring_lane){data + capacity + ring_max_record_size(capacity),
                                           RING_SPILL_CAPACITY, 0};
}

// The spill's slack is one page.
static inline uint64_t ring_lane_max_record_size(const struct ring_lane *lane, enum ring_lane_id id)
{
    return id == RING_SPILL ? RING_HEADER_SIZE : ring_max_record_size(lane->capacity);
}

static inline void *ring_lane_cursor(const struct ring_lane *lane)
{
    return lane->data + (lane->position & (lane->capacity - 1));
}

static inline void ring_lane_advance(struct ring_lane *lane, uint64_t size)
{
    uint64_t left_in_lap = lane->capacity - (lane->position & (lane->capacity - 1));
    lane->position += size < left_in_lap ? size : left_in_lap;
}

// Ties a record's header and its first two words (an address and a size, say) to its position,
// so that stray writes and records of an earlier lap are noticed.
static inline uint16_t ring_check(uint64_t position, uint32_t size, uint16_t kind,
                                  const uint64_t words[2])
{
    uint64_t sum = position * 3 + ((uint64_t)size << 32 | kind) + words[0] * 5;
    if (size > RING_MIN_RECORD_SIZE)
        sum += words[1] * 7;
    return (uint16_t)(sum * HASH_GOLDEN >> 48);
}
