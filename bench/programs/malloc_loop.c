// Nothing but free and malloc, of 16 to 271 bytes, 20 frames deep. The argument is how many.
#include <stdlib.h>

enum {
    SLOTS = 1024,
    DEPTH = 20
};

static void *blocks[SLOTS];

__attribute__((noinline)) static void descend(int depth, long count)
{
    if (depth) {
        descend(depth - 1, count);
        __asm__ volatile(""); // not a tail call
        return;
    }
    unsigned state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        free(blocks[i % SLOTS]);
        blocks[i % SLOTS] = malloc(16 + (state >> 24));
    }
}

int main(int count, char **arguments)
{
    descend(DEPTH, count > 1 ? strtol(arguments[1], NULL, 10) : 0);
    return 0;
}
