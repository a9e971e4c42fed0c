// Prints the mean nanoseconds of a malloc so large that it is always sampled, and of its free.
// All 4 KiB of the stack change between calls, and the ring has time to drain.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    CALLS = 50000,
    STACK_BYTES = 4096,
    BLOCK_BYTES = 32 << 10,
    PAUSE_NS = 20000
};

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noinline)) static long time_one(int fill)
{
    char frame[STACK_BYTES];
    memset(frame, fill, sizeof frame);
    long start = now_ns();
    void *block = malloc(BLOCK_BYTES);
    __asm__ volatile("" : : "r"(block), "r"(frame) : "memory");
    free(block);
    long end = now_ns();
    while (now_ns() < end + PAUSE_NS)
        ;
    return end - start;
}

int main(void)
{
    long total = 0;
    for (int i = 0; i < CALLS; i++)
        total += time_one(i);
    printf("%f\n", (double)total / CALLS);
    return 0;
}
