#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void (*exhausted_handler)(void);

void memory_set_exhausted_handler(void (*handler)(void))
{
    exhausted_handler = handler;
}

void memory_exhausted(void)
{
    if (exhausted_handler)
        exhausted_handler();
    abort();
}

// Large blocks are tables that get filled or probed at random. Huge pages spare them most
// page faults and TLB misses; a kernel that refuses costs nothing.
static void *checked(void *block, size_t size)
{
    enum {
        PAGE = 4096,
        WORTH_HUGE_PAGES = 4 << 20
    };
    if (!block)
        memory_exhausted();
    if (size >= WORTH_HUGE_PAGES) {
        size_t lead = (uintptr_t)block % PAGE;
        madvise((char *)block - lead, size + lead, MADV_HUGEPAGE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t item_size)
{
    return checked(calloc(count ? count : 1, item_size), count * item_size);
}

void *memory_resize(void *block, size_t count, size_t item_size)
{
    return checked(reallocarray(block, count ? count : 1, item_size), count * item_size);
}

void *memory_reserve(size_t size)
{
    return checked(malloc(size), 0);
}

char *memory_copy_string(const char *text)
{
    return checked(strdup(text), 0);
}
