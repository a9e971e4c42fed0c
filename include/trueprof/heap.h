// Lets `trueprof heap` see blocks that do not come from malloc: those of a pool, an arena, or an
// allocator that is linked in.
//
//     static struct trueprof_heap rows = TRUEPROF_HEAP("rows", 0);
//
//     trueprof_heap_allocated(&rows, (uintptr_t)row, size); // after taking it from the pool
//     trueprof_heap_freeing(&rows, (uintptr_t)row);         // before giving it back
//
// When nothing records, both return at once. They never allocate, keep errno, and may be called
// from any thread.
//
// Compile with `pkg-config --cflags --libs trueprof-heap`; the same flags serve with -static.
#ifndef TRUEPROF_HEAP_H
#define TRUEPROF_HEAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Heaps of one name are one heap, with the interval of the first. A process may have 255 names.
struct trueprof_heap {
    const char *name;        // up to 63 bytes count
    uint64_t interval_bytes; // the mean distance between samples; 0 for the recording's
    uint64_t reserved;       // trueprof's; starts as 0
};

#define TRUEPROF_HEAP(name, interval_bytes)                                                        \
    {                                                                                              \
        (name), (interval_bytes), 0                                                                \
    }

#pragma GCC visibility push(default)

// `block` is any number that no other live block of the heap has, such as an address.
void trueprof_heap_allocated(struct trueprof_heap *heap, uint64_t block, size_t size_bytes);
// A block that was never reported is ignored.
void trueprof_heap_freeing(struct trueprof_heap *heap, uint64_t block);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
