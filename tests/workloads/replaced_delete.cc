// Replaces plain new and delete alone, and relies on the other forms reaching them.
#include <new>

#include "workload.h"

static int made, released;

SITE void *operator new(size_t size)
{
    made++;
    return malloc(size);
}

SITE void operator delete(void *block) noexcept
{
    released++;
    free(block);
}

int main()
{
    operator delete[](keep(operator new[](3001)), 3001);
    printf("%d %d\n", made, released);
    return 0;
}
