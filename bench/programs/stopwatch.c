// Allocates blocks of random sizes for as many milliseconds as each line of its input says. Then it
// prints the longest that it went without running, and its best speed, in nanoseconds.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 2000,
    LIVE = 4096
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int count, char **arguments)
{
    static void *blocks[LIVE];
    uint64_t largest = count > 1 ? strtoull(arguments[1], NULL, 10) : 512, random = 1;
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        int64_t last = now_ns(), end = last + strtol(line, NULL, 10) * 1000000;
        int64_t longest = 0, shortest = INT64_MAX;
        while (last < end) {
            for (int i = 0; i < BATCH; i++) {
                random = random * 6364136223846793005 + 1442695040888963407;
                free(blocks[i % LIVE]);
                blocks[i % LIVE] = malloc(1 + (random >> 32) % largest);
            }
            int64_t now = now_ns();
            longest = now - last > longest ? now - last : longest;
            shortest = now - last < shortest ? now - last : shortest;
            last = now;
        }
        printf("%ld %ld\n", longest, shortest);
    }
}
