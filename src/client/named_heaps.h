// Sampling for the heaps of trueprof/heap.h.
#pragma once

#include "trueprof/heap.h"

// `caller` is the return address of the program's call, at which the block's stack starts.
void named_heaps_allocated(struct trueprof_heap *heap, uint64_t block, size_t size,
                           const void *caller);
void named_heaps_freeing(struct trueprof_heap *heap, uint64_t block);
