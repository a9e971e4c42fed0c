// Allocates at the end of random routes through frames of every shape. A block's size, in base 8,
// spells its route. "threads" does so on 24 threads and in a forked child; other arguments are
// builds of this file as a library, which are loaded and run in turn.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdalign.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#ifndef LARGE
#define LARGE 3000
#endif
#ifndef TRAVEL
#define TRAVEL travel
#endif

enum {
    LONGEST = 5,
    THREADS = 24
};

static void (*const shapes[])(unsigned left, unsigned size);

static inline __attribute__((always_inline)) void go_on(unsigned left, unsigned size)
{
    if (left)
        shapes[left % 8](left / 8, size);
    else
        free(keep(malloc(size)));
}

SITE static void shape_1(unsigned left, unsigned size)
{
    go_on(left, size);
}

// What earlier routes left in it stays there, return addresses included.
SITE static void shape_2(unsigned left, unsigned size)
{
    char unwritten[LARGE];
    keep(unwritten);
    go_on(left, size);
}

// Found through bp.
SITE static void shape_3(unsigned left, unsigned size)
{
    keep(alloca(size % 7 * 16 + 1));
    go_on(left, size);
}

SITE static void shape_4(unsigned left, unsigned size)
{
    __asm__ volatile("mov %0, %%ebp" : : "r"(size) : "rbp");
    go_on(left, size);
}

// Only an expression finds its caller.
SITE static void shape_5(unsigned left, unsigned size)
{
    alignas(256) char aligned[8];
    keep(aligned);
    keep(alloca(opaque(8)));
    go_on(left, size);
}

static void (*const shapes[])(unsigned, unsigned) = {NULL,    shape_1, shape_2,
                                                     shape_3, shape_4, shape_5};

SITE static void TRAVEL(long routes)
{
    unsigned seed = 1;
    for (long i = 0; i < routes; i++) {
        unsigned route = 0;
        for (int length = 1 + rand_r(&seed) % LONGEST; length; length--)
            route = route * 8 + (rand_r(&seed) % 50 ? 1 + rand_r(&seed) % 4 : 5);
        go_on(route, route);
        if (i == routes / 10)
            usleep(200000); // for the collector to lend its rules
    }
}

void *run(void *routes)
{
    TRAVEL((long)routes);
    return NULL;
}

int main(int count, char **arguments)
{
    void *const routes = (void *)20000;
    if (MODE("threads")) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, run, routes) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        pid_t child = fork();
        run(routes);
        CHECK(!child || waitpid(child, NULL, 0) == child);
        return 0;
    }
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        CHECK(library);
        void *(*its_run)(void *) = dlsym(library, "run");
        its_run(routes);
        printf("%p\n", its_run);
        dlclose(library);
    }
    return 0;
}
