// A plugin that spends 100 ms in a function named by -DSPIN.
#include <time.h>

#include "workload.h"

#ifndef SPIN
#define SPIN spin
#endif

SITE static void SPIN(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (size_t i = 0; i < 300000; i++)
            opaque(i);
}

void plugin_run(void *block)
{
    free(block);
    SPIN();
}
