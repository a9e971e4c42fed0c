#include "client/bootstrap_heap.h"

#include <errno.h>
#include <stdalign.h>

#include "client/address_set.h"

enum {
    CAPACITY = 32 << 10,
    MIN_ALIGNMENT = 16
};

static alignas(4096) unsigned char heap[CAPACITY];
static size_t used;

void *bootstrap_allocate(size_t size, size_t alignment)
{
    alignment = alignment < MIN_ALIGNMENT ? MIN_ALIGNMENT : alignment;
    size_t start = (used + sizeof size + alignment - 1) / alignment * alignment;
    if (alignment > 4096 || start >= CAPACITY || size > CAPACITY - start) {
        errno = ENOMEM;
        return NULL;
    }
    __builtin_memcpy(heap + start - sizeof size, &size, sizeof size);
    used = start + size;
    address_set_pin(heap + start);
    return heap + start;
}

bool bootstrap_owns(const void *block)
{
    return (uintptr_t)block - (uintptr_t)heap < CAPACITY;
}

size_t bootstrap_size_of(const void *block)
{
    size_t size;
    __builtin_memcpy(&size, (const unsigned char *)block - sizeof size, sizeof size);
    return size;
}
