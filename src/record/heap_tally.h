// One process's sampled blocks, counted by stack and requested size. It does no I/O.
//
// The peak is what was live when the heap was largest. The largest value of a noisy estimate
// reads high, so the samples are split into two independent streams, each as if taken at twice
// the interval. Each stream picks the moment for the other, and the two readings are averaged.
//
// A moment is remembered lazily. Say stream 0 reaches a new maximum: only its epoch advances.
// A bucket that changes later sees that its own epoch is behind, and first saves what stream 1
// had live in it, which is still what it had at that moment.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"
#include "profile/heap_scale.h"

enum {
    HEAP_STREAMS = 2,
    // A coarse recording is made to run for long, and soon has all the sizes that matter.
    HEAP_DEFAULT_MAX_BUCKETS = 1 << 19,
    HEAP_COARSE_INTERVAL = 64 << 10,
    HEAP_COARSE_MAX_BUCKETS = 1 << 16
};

struct heap_bucket {
    uint64_t size;
    uint64_t allocated; // 0 in a bucket that is not in use
    uint32_t stack;
    uint32_t live;
    uint32_t live_in[HEAP_STREAMS];
    uint32_t live_at_peak_of[HEAP_STREAMS]; // in the other stream
    uint32_t epoch[HEAP_STREAMS];
};

// What buckets that were folded away had allocated, scaled.
struct heap_folded {
    uint32_t stack;
    double objects, bytes;
};

// Zero it and set the first three fields.
struct heap_tally {
    uint64_t interval, max_buckets, random;
    struct map bucket_by_key, large_sizes, block_by_address, folded_by_stack;
    VECTOR(struct heap_bucket) buckets;
    VECTOR(uint32_t) unused_buckets;
    VECTOR(struct heap_folded) folded;
    uint64_t folded_buckets, next_fold_at;
    struct {
        uint64_t live_bytes, peak_bytes; // scaled
        uint32_t epoch;
    } streams[HEAP_STREAMS];
};

// An allocation at a live address first frees the old block.
void heap_tally_allocate(struct heap_tally *tally, uint64_t address, uint64_t size, uint32_t stack);
// Unknown addresses are ignored.
void heap_tally_free(struct heap_tally *tally, uint64_t address);
void heap_tally_move(struct heap_tally *tally, uint64_t from, uint64_t to);

// Releases what only further events would need.
void heap_tally_seal(struct heap_tally *tally);
void heap_tally_destroy(struct heap_tally *tally);

struct heap_row {
    uint32_t stack;
    bool has_size; // false for what was folded
    uint64_t size;
    struct heap_estimate allocated, in_use, peak;
};

// Start `*cursor` at 0. `salt` makes the rounding of small counts differ between processes.
bool heap_tally_next_row(const struct heap_tally *tally, uint64_t salt, size_t *cursor,
                         struct heap_row *row);
