#include "base/arena.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    enum {
        FIRST_BLOCK = 1 << 10,
        LARGEST_BLOCK = 1 << 20
    };
    size_t taken = (size + 8) & ~(size_t)7;
    if (!arena->newest || arena->size - arena->used < taken) {
        size_t block_size = MIN(arena->size * 2 + FIRST_BLOCK, (size_t)LARGEST_BLOCK);
        block_size = MAX(block_size, taken);
        struct arena_block *block = memory_resize(NULL, sizeof *block + block_size, 1);
        block->older = arena->newest;
        *arena = (struct arena){.newest = block, .size = block_size};
    }
    char *copy = arena->newest->bytes + arena->used;
    arena->used += taken;
    if (size)
        memcpy(copy, data, size);
    copy[size] = 0;
    return copy;
}

void arena_destroy(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
