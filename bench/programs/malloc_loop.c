// Nothing but free and malloc, of 16 to 271 bytes, 20 frames deep. The argument is how many.
// It prints the nanoseconds for each in its fastest stretch, which spans some 70 samples.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SLOTS = 1024,
    DEPTH = 20,
    STRETCH = 250000
};

static void *blocks[SLOTS];

__attribute__((noinline)) static void descend(int depth, long count)
{
    if (depth) {
        descend(depth - 1, count);
        __asm__ volatile(""); // not a tail call
        return;
    }
    static unsigned state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        free(blocks[i % SLOTS]);
        blocks[i % SLOTS] = malloc(16 + (state >> 24));
    }
}

int main(int count, char **arguments)
{
    double best_ns = 1e18;
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left -= STRETCH) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        descend(DEPTH, STRETCH);
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        best_ns = ns < best_ns ? ns : best_ns;
    }
    printf("%f\n", best_ns / STRETCH);
    return 0;
}
