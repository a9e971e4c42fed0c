// Ways of allocating that have biased other samplers.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

MALLOC_SITE(site)
MALLOC_SITE(large)
MALLOC_SITE(small_after_large)
MALLOC_SITE(small_alone)

static void *short_life(void *unused)
{
    for (int i = 0; i < 4; i++)
        free(site(1024));
    return unused;
}

static void run_threads(long threads)
{
    for (pthread_t thread; threads > 0; threads--)
        CHECK(pthread_create(&thread, NULL, short_life, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
}

static void run_workers(long workers)
{
    free(large(1));
    for (; workers > 0; workers--) {
        if (fork() == 0)
            _exit(short_life(NULL) != NULL);
        CHECK(wait(NULL) > 0);
    }
}

static void alternate(long rounds)
{
    static const size_t sizes[] = {1024, 512, 256, 16};
    for (long i = 0; i < rounds * 4; i++) {
        free(large(256 << 10));
        free(small_after_large(sizes[i % 4]));
    }
    for (long i = 0; i < rounds * 4; i++)
        free(small_alone(sizes[i % 4]));
}

// 10 MiB stays live under `gibibytes` of churn, with a brief spike halfway if asked.
static void churn(long gibibytes, long spike_blocks)
{
    enum {
        SIZE = 4096,
        SLOTS = (10 << 20) / SIZE
    };
    static void *slots[SLOTS], *spike[1 << 16];
    long steps = (gibibytes << 30) / SIZE;
    for (long i = 0; i < steps; i++) {
        free(slots[i % SLOTS]);
        slots[i % SLOTS] = site(SIZE);
        for (long j = 0; i == steps / 2 && j < spike_blocks; j++)
            spike[j] = large((200 << 20) / spike_blocks);
        for (long j = 0; i == steps / 2 && j < spike_blocks; j++)
            free(spike[j]);
    }
}

int main(int count, char **arguments)
{
    long first = NUMBER(2), second = NUMBER(3);
    if (MODE("same"))
        for (long i = 0; i < second; i++)
            free(site(first));
    if (MODE("rising"))
        for (long size = first; size < second; size++)
            free(site(size));
    if (MODE("hold"))
        for (int i = 2; i + 1 < count; i += 2)
            for (long left = NUMBER(i + 1), size = NUMBER(i); left > 0; left--)
                site(size);
    if (MODE("threads"))
        run_threads(first);
    if (MODE("workers"))
        run_workers(first);
    if (MODE("alternate"))
        alternate(first);
    if (MODE("churn"))
        churn(first, second);
    return 0;
}
