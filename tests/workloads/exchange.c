// Eight threads free and resize one another's blocks. Barriers make the peak a known moment.
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "workload.h"

enum {
    THREADS = 8,
    BLOCKS = 2000,
    CHURN = 20000,
    SLOTS = 16
};

static void *held[THREADS][BLOCKS];
static _Atomic(void *) slots[SLOTS];
static pthread_barrier_t barrier;

MALLOC_SITE(churned)
MALLOC_SITE(at_peak)
MALLOC_SITE(after_peak)

SITE static void *resized(void *block)
{
    return keep(realloc(block, 4003));
}

static void *work(void *argument)
{
    size_t self = (size_t)argument;
    for (size_t i = 0; i < CHURN; i++) {
        void *theirs = atomic_exchange(&slots[(i + self) % SLOTS], churned(2001));
        free(resized(theirs));
    }
    pthread_barrier_wait(&barrier);
    for (size_t i = self; i < SLOTS; i += THREADS)
        free(slots[i]);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < BLOCKS; i++)
        held[self][i] = at_peak(1001);
    pthread_barrier_wait(&barrier);
    for (size_t i = 10; i < BLOCKS; i++)
        free(held[(self + 1) % THREADS][i]);
    for (size_t i = 0; i < 100; i++)
        after_peak(503);
    return NULL;
}

int main(void)
{
    // One arena, so that an address released by one thread is soon another's.
    mallopt(M_ARENA_MAX, 1);
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
