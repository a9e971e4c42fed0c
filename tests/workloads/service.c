// Services to attach to. Each prints "ready", checks itself as it runs, and at SIGTERM prints "ok".
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

MALLOC_SITE(churn)
MALLOC_SITE(cache)
MALLOC_SITE(leak)

static atomic_bool is_done;

static void stop(int number)
{
    (void)number;
    is_done = true;
}

// Sums stay in vector registers, and errno is kept, wherever the thread is stopped.
static void *allocate(void *seed)
{
    unsigned char *blocks[64] = {0};
    for (uintptr_t round = (uintptr_t)seed; !is_done; round++) {
        unsigned char **block = &blocks[round * 7 % 64];
        CHECK(!*block || **block == (unsigned char)(block - blocks));
        if (round % 3 == 0) {
            free(*block);
            *block = NULL;
        }
        *block = *block ? realloc(*block, 1 + round * 131 % 5000) : churn(1 + round * 31 % 5000);
        **block = (unsigned char)(block - blocks);
        errno = 77;
        double sum = 0;
        for (size_t i = 0; i < 40; i++)
            sum += (double)opaque(i);
        CHECK(sum == 780 && *(volatile int *)&errno == 77);
    }
    return NULL;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    return ++*(int *)count < 0;
}

static void *iterate(void *unused)
{
    for (int count = 0; !is_done; count = 0)
        CHECK(dl_iterate_phdr(count_object, &count) == 0 && count > 2);
    return unused;
}

static void *reload(void *path)
{
    while (!is_done) {
        void *plugin = dlopen(path, RTLD_LAZY);
        CHECK(plugin);
        void (*run)(void *) = dlsym(plugin, "plugin_run");
        run(NULL);
        dlclose(plugin);
    }
    return NULL;
}

static void *grow(void *unused)
{
    while (!is_done) {
        void *blocks[32];
        for (size_t i = 0; i < 32; i++)
            blocks[i] = cache((i + 1) << 18);
        for (size_t i = 0; i < 32; i++)
            free(blocks[i]);
    }
    return unused;
}

// The main thread is one of them, so none is idle.
static void run_threads(void *(*const *jobs)(void *), size_t kinds, size_t count, void *argument)
{
    pthread_t threads[16];
    for (size_t i = 1; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, jobs[i % kinds], argument) == 0);
    jobs[0](argument);
    for (size_t i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// No call fails, or returns early, until the signal.
static void block_in(const char *call)
{
    int pair[2], epoll = epoll_create1(0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    setsockopt(pair[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 300000},
               sizeof(struct timeval));
    for (char byte; !is_done;) {
        double start = now();
        bool is_right;
        if (strcmp(call, "read") == 0)
            is_right = read(pair[0], &byte, 1) > 1;
        else if (strcmp(call, "epoll_wait") == 0)
            is_right = epoll_wait(epoll, &(struct epoll_event){0}, 1, 300) == 0;
        else if (strcmp(call, "nanosleep") == 0)
            is_right = nanosleep(&(struct timespec){0, 300000000}, NULL) == 0;
        else
            is_right = recv(pair[1], &byte, 1, 0) < 0 && errno == EAGAIN;
        CHECK(is_done || (is_right && now() - start > 0.29));
    }
}

// Each millisecond: 4 MB of churn, one of 64 MB of cached blocks replaced, and `leaked` bytes lost.
static void serve(size_t leaked)
{
    static void *cached[4096];
    for (size_t round = 0; !is_done; round++) {
        void *request[64];
        for (size_t i = 0; i < 64; i++)
            request[i] = churn(65536);
        for (size_t i = round ? round % 4096 : 0; i <= (round ? round % 4096 : 4095); i++) {
            free(cached[i]);
            cached[i] = cache(16384);
        }
        if (leaked)
            leak(leaked);
        usleep(1000);
        for (size_t i = 0; i < 64; i++)
            free(request[i]);
    }
}

int main(int count, char **arguments)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);
    puts("ready");
    fflush(stdout);
    if (MODE("busy"))
        run_threads((void *(*[])(void *)){allocate}, 1, 16, NULL);
    else if (MODE("loader"))
        run_threads((void *(*[])(void *)){allocate, grow, reload, iterate}, 4, 6, arguments[2]);
    else if (MODE("serve"))
        serve((size_t)NUMBER(2));
    else
        block_in(arguments[1]);
    puts("ok");
}
