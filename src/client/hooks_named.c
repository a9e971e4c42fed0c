// Takes the place of libtrueprof-heap's idle functions.
#include "client/allocator.h"
#include "client/diversions.h"
#include "client/hooks.h"
#include "client/lookup.h"
#include "client/named_heaps.h"
#include "client/system_x86_64.h"

EXPORT __typeof__(named_heaps_allocated) trueprof_preloaded_allocated;
EXPORT __typeof__(named_heaps_freeing) trueprof_preloaded_freeing
    __attribute__((alias("hook_freeing")));

static void hook_allocated(struct trueprof_heap *heap, uint64_t block, size_t size)
{
    if (allocator_ensure())
        named_heaps_allocated(heap, block, size, __builtin_return_address(0));
}

static void hook_freeing(struct trueprof_heap *heap, uint64_t block)
{
    named_heaps_freeing(heap, block);
}

// NOLINTBEGIN(readability-redundant-declaration)
__typeof__(trueprof_heap_allocated) trueprof_heap_allocated
    __attribute__((alias("hook_allocated")));
__typeof__(trueprof_heap_freeing) trueprof_heap_freeing __attribute__((alias("hook_freeing")));
// NOLINTEND(readability-redundant-declaration)

// For a program that has the static library in it.
void trueprof_preloaded_allocated(struct trueprof_heap *heap, uint64_t block, size_t size,
                                  const void *caller)
{
    if (allocator_ensure())
        named_heaps_allocated(heap, block, size, caller);
}

void hooks_named_divert(void)
{
    // Not by look-up: a plugin may have loaded the library privately.
    const struct link_map *idle = lookup_first_definer("trueprof_heap_allocated");
    if (idle && idle->l_ld != _DYNAMIC) {
        diversions_add_in(idle, "trueprof_heap_allocated", hook_allocated);
        diversions_add_in(idle, "trueprof_heap_freeing", hook_freeing);
    }
}
