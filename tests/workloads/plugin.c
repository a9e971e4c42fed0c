// A plugin that frees what it is given and leaks from a function named by -DLEAK.
#include "workload.h"

#ifndef LEAK
#define LEAK plugin_leak
#endif

MALLOC_SITE(LEAK)
MALLOC_SITE(in_constructor)

extern void *host_block __attribute__((weak));

__attribute__((constructor)) static void construct(void)
{
    in_constructor(4001);
    if (&host_block)
        free(host_block);
}

void plugin_run(void *block)
{
    free(block);
    LEAK(4002);
}
