// What a program's named heaps call while nothing records. A client takes these functions' place.
#include "trueprof/heap.h"

void trueprof_heap_allocated(struct trueprof_heap *heap, uint64_t block, size_t size_bytes)
{
    (void)heap, (void)block, (void)size_bytes;
}

void trueprof_heap_freeing(struct trueprof_heap *heap, uint64_t block)
{
    (void)heap, (void)block;
}
