// Every C entry point, each with its own size: `leaked` keeps its blocks and `released` does not.
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <stdint.h>

#include "workload.h"

enum {
    FORMS = 9
};

static bool has_pvalloc;

static inline __attribute__((always_inline)) void allocate_each(void **blocks)
{
    blocks[0] = malloc(1001);
    blocks[1] = calloc(2, 501);
    blocks[2] = realloc(keep(NULL), 1003);
    blocks[3] = reallocarray(keep(NULL), 4, 251);
    CHECK(posix_memalign(&blocks[4], 64, 1005) == 0);
    blocks[5] = aligned_alloc(16, 1008);
    blocks[6] = memalign(128, 1007);
    blocks[7] = valloc(1009);
    blocks[8] = has_pvalloc ? pvalloc(1010) : valloc(1010);
    keep(blocks);
}

SITE static void leaked(void)
{
    void *blocks[FORMS];
    allocate_each(blocks);
}

SITE static void released(void)
{
    void *blocks[FORMS];
    allocate_each(blocks);
    for (int i = 0; i < FORMS; i++)
        free(blocks[i]);
}

SITE static void edges(void)
{
    void *survivor = keep(malloc(2001));
    errno = 0;
    CHECK(!keep(malloc(opaque(SIZE_MAX / 2))) && (errno == ENOMEM || getenv("OTHER_ALLOCATOR")));
    CHECK(!realloc(keep(survivor), opaque(SIZE_MAX / 2)));
    CHECK(!reallocarray(keep(survivor), opaque(SIZE_MAX / 2), 4));
    CHECK(!keep(calloc(opaque(SIZE_MAX / 2), 4)) && !keep(malloc(opaque(SIZE_MAX))));
    CHECK(posix_memalign(&survivor, 3, 2002) == EINVAL);

    keep(realloc(keep(malloc(2003)), 200004));
    free(keep(realloc(keep(malloc(2005)), 0)));
    keep(malloc(0));
    void *block = keep(malloc(2006));
    errno = EDOM;
    free(block);
    CHECK(*(int *)keep(&errno) == EDOM);
}

int main(int count, char **arguments)
{
    CHECK(dlerror() == NULL);
    // jemalloc has none, and cannot free glibc's blocks.
    has_pvalloc = !dlsym(RTLD_DEFAULT, "mallctl");
    feclearexcept(FE_ALL_EXCEPT);
    for (long i = 0; i < NUMBER(1); i++)
        released();
    if (NUMBER(1) == 1) {
        leaked();
        edges();
    }
    // jemalloc itself computes with floating point.
    CHECK(getenv("OTHER_ALLOCATOR") || !fetestexcept(FE_ALL_EXCEPT));
    return 0;
}
