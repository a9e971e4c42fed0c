// Takes 1 GiB from an allocator of its own and 1 MiB from malloc.
// With -DAS_MALLOC, that allocator is the program's malloc.
#include <sys/mman.h>

#include "workload.h"

SITE void *je_malloc(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                0);
}

#ifdef AS_MALLOC
void *malloc(size_t size)
{
    return je_malloc(size);
}
#endif

int main(int count, char **arguments)
{
    keep(malloc(1 << 20));
    for (long i = 0; i < NUMBER(1); i++)
        CHECK(je_malloc(1 << 20) != MAP_FAILED);
    return 0;
}
