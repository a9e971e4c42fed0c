// The allocators behind the hooks, and the start of the client, which the first hook triggers.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct allocator {
    void *(*malloc)(size_t size); // may be tail-called: it never counts a block again
    void (*free)(void *block);
    // These may call back, so sampling is suspended around them.
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
    // C23; null where the allocator lacks them.
    void (*free_sized)(void *block, size_t size);
    void (*free_aligned_sized)(void *block, size_t alignment, size_t size);
};

#pragma GCC visibility push(hidden)

// What the program would have called without us.
extern struct allocator next_allocator;
// glibc's, which is what a library opened with RTLD_DEEPBIND would have called.
extern struct allocator libc_allocator;
extern bool allocator_is_ready;

#pragma GCC visibility pop

// Returns false in a call made during the start itself, which the bootstrap heap must serve.
bool allocator_start(void);

// The start of a client that was loaded into a running process. Later calls do nothing.
void allocator_start_late(void);
// Whether the program's calls to malloc can be made to reach us.
bool allocator_is_in_front(void);

static inline bool allocator_ensure(void)
{
    return __builtin_expect(allocator_is_ready, 1) || allocator_start();
}

// The object that defines the next malloc, or null.
const struct link_map *allocator_object(void);
