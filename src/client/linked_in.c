// The client as a static library, for named heaps in a program that nothing can be preloaded into.
#include <pthread.h>

#include "client/channel.h"
#include "client/heap_events.h"
#include "client/loader_gate.h"
#include "client/named_heaps.h"
#include "client/objects.h"

// A process has one client, so this one stands back for a preloaded one.
#pragma weak trueprof_preloaded_allocated
#pragma weak trueprof_preloaded_freeing
EXPORT extern __typeof__(named_heaps_allocated) trueprof_preloaded_allocated;
EXPORT extern __typeof__(named_heaps_freeing) trueprof_preloaded_freeing;

// Tells the collector, even of a stripped program, that there is something to record.
__attribute__((used, retain, section(RING_LINKED_IN_SECTION))) static const uint32_t protocol =
    RING_PROTOCOL;

void trueprof_heap_allocated(struct trueprof_heap *heap, uint64_t block, size_t size_bytes)
{
    if (UNLIKELY(client_channel))
        named_heaps_allocated(heap, block, size_bytes, __builtin_return_address(0));
    else if (UNLIKELY(trueprof_preloaded_allocated))
        trueprof_preloaded_allocated(heap, block, size_bytes, __builtin_return_address(0));
}

void trueprof_heap_freeing(struct trueprof_heap *heap, uint64_t block)
{
    if (UNLIKELY(client_channel))
        named_heaps_freeing(heap, block);
    else if (UNLIKELY(trueprof_preloaded_freeing))
        trueprof_preloaded_freeing(heap, block);
}

// The loader is asked once, before there are threads, so it needs no gate.
void loader_gate_iterate(loader_visitor *visit, void *data)
{
    dl_iterate_phdr(visit, data);
}

void loader_gate_reset(void)
{
}

// NOLINTNEXTLINE(misc-*): the earliest priority that a program may use
__attribute__((constructor(101))) static void on_load(void)
{
    if (trueprof_preloaded_allocated)
        return;
    objects_share_file_with_program();
    heap_events_start(RING_HELLO_LINKED_IN);
    if (client_channel)
        pthread_atfork(NULL, NULL, heap_events_after_fork_in_child);
}
