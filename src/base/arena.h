// Memory that never moves and is released all at once. All zero is an empty arena.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *newest;
    size_t used, size; // of the newest block
};

// Copies `size` bytes and adds a zero byte. The copy is aligned to 8.
void *arena_copy(struct arena *arena, const void *data, size_t size);
void arena_destroy(struct arena *arena);
