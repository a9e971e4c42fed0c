#include "client/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "client/dynamic_symbols.h"
#include "client/heap_events.h"
#include "client/hooks.h"
#include "client/loader_gate.h"
#include "client/lookup.h"
#include "client/stack_bounds.h"

// Only free can be reached before the start without passing through a slow path.
static void free_before_start(void *block)
{
    if (block && allocator_start())
        next_allocator.free(block);
}

struct allocator next_allocator = {.free = free_before_start};
struct allocator libc_allocator;
bool allocator_is_ready;

static void *(*next_malloc)(size_t size);
static const struct link_map *next_object;
static uint32_t blind_spots; // as flags of the hello
static bool next_is_known;   // never to call back from malloc, and to be callable at any time

const struct link_map *allocator_object(void)
{
    return next_object;
}

static void *malloc_without_counting(size_t size)
{
    uint64_t countdown = sampler_suspend();
    void *block = next_malloc(size);
    sampler_resume(countdown);
    return block;
}

static void *find(const struct link_map *object, const char *name)
{
    if (!object)
        return lookup_next(name);
    const ElfW(Sym) *symbol = dynamic_symbols_find(object, name);
    return symbol ? (void *)(object->l_addr + symbol->st_value) : NULL;
}

// From one object, or with null from the first after ours that has each function.
static void resolve(struct allocator *allocator, const struct link_map *object)
{
    allocator->malloc = find(object, "malloc");
    allocator->calloc = find(object, "calloc");
    allocator->realloc = find(object, "realloc");
    allocator->posix_memalign = find(object, "posix_memalign");
    allocator->aligned_alloc = find(object, "aligned_alloc");
    allocator->memalign = find(object, "memalign");
    allocator->valloc = find(object, "valloc");
    allocator->pvalloc = find(object, "pvalloc");
    allocator->free = find(object, "free");
}

static uint32_t find_malloc_in_front(void)
{
    const struct link_map *with_malloc = lookup_first_definer("malloc");
    const struct link_map *with_free = lookup_first_definer("free");
    if (with_malloc == _r_debug.r_map || with_free == _r_debug.r_map)
        return RING_HELLO_OWN_MALLOC;
    return lookup_is_late() || (with_malloc->l_ld == _DYNAMIC && with_free->l_ld == _DYNAMIC)
               ? 0
               : RING_HELLO_EARLIER_MALLOC;
}

static void identify_next(void)
{
    static const char *const marks[] = {"gnu_get_libc_version", "mallctl", "tc_malloc",
                                        "mi_malloc"};
    next_malloc = next_allocator.malloc;
    next_object = dynamic_symbols_owner("malloc", next_malloc);
    for (size_t i = 0; next_object && i < sizeof marks / sizeof *marks; i++)
        next_is_known |= dynamic_symbols_find(next_object, marks[i]) != NULL;
    if (!next_is_known)
        next_allocator.malloc = malloc_without_counting;
    // From another object than malloc, these would be handed blocks that are not theirs.
    if (next_object) {
        next_allocator.free_sized = find(next_object, "free_sized");
        next_allocator.free_aligned_sized = find(next_object, "free_aligned_sized");
    }
}

bool allocator_is_in_front(void)
{
    return !(blind_spots & (RING_HELLO_OWN_MALLOC | RING_HELLO_EARLIER_MALLOC));
}

static void find_everything(void)
{
    resolve(&next_allocator, NULL);
    identify_next();
    loader_gate_start();
    stack_bounds_start();
    hooks_cxx_resolve();
    hooks_exec_resolve();
    // A failed look-up leaves a message, which the program would take for its own.
    while (dlerror())
        ;
    blind_spots = find_malloc_in_front();
    resolve(&libc_allocator, lookup_first_definer("gnu_get_libc_version"));
    if (!allocator_is_in_front())
        sampler_ignore_malloc();
}

static void follow_forks(void)
{
    pthread_atfork(heap_events_before_fork, NULL, heap_events_after_fork_in_child);
}

void allocator_start_late(void)
{
    if (!allocator_is_ready) {
        find_everything();
        allocator_is_ready = true;
        follow_forks();
    }
    heap_events_start_late(allocator_is_in_front());
}

bool allocator_start(void)
{
    // There is one thread yet: creating another would have allocated.
    static bool starting;
    if (starting)
        return allocator_is_ready;
    starting = true;
    int saved_errno = errno;
    find_everything();
    if (allocator_is_in_front() &&
        !hooks_redirect_libc(lookup_first_definer("gnu_get_libc_version")))
        blind_spots |= RING_HELLO_DEEPBIND_UNSEEN;
    allocator_is_ready = true;
    if (next_is_known)
        hooks_cxx_probe();
    heap_events_start(blind_spots);
    sampler_reseed();
    errno = saved_errno;
    return true;
}

__attribute__((constructor)) static void on_load(void)
{
    if (lookup_is_late())
        return;
    allocator_ensure();
    // Not sooner: a sanitizer's first malloc comes from the middle of its own start.
    if (!next_is_known)
        hooks_cxx_probe();
    // Not in allocator_start, whose caller may be pthread_atfork itself.
    follow_forks();
}
