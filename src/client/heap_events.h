// The slow path: tells the collector about sampled blocks.
//
// Report an allocation after the allocator returns it and a release before the allocator gets
// it back, so that a reused address cannot be confused. All of these keep errno, may be called
// from a signal handler, and never allocate.
#pragma once

#include "client/sampler.h"

// Connects if a collector started this process.
void heap_events_start(uint32_t hello_flags);
// In place of that, for a client that is loaded late.
void heap_events_start_late(bool loader_frees_through_us);
// Brings the list of objects up to date, so that a child forked next need not ask the loader.
void heap_events_before_fork(void);
void heap_events_after_fork_in_child(void);

// `replaces` is what heap_events_before_realloc returned, or 0.
void heap_events_allocated(const void *block, const struct sample *sample, uint64_t replaces);
// The same for a named heap's block, whose key heap_events_freeing takes as its address.
void heap_events_allocated_in(const struct ring_heap *heap, uint64_t key,
                              const struct sample *sample);
void heap_events_count_lost(const struct sample *sample);
void heap_events_freeing(const void *block);

// Returns 0 if the block was not sampled. Otherwise the result is a ticket, which must be passed
// to heap_events_allocated or heap_events_after_realloc.
uint64_t heap_events_before_realloc(const void *block);
// `kept` is the old block if realloc failed, and null if it is gone.
void heap_events_after_realloc(uint64_t ticket, const void *kept);
