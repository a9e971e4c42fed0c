// An allocator of its own, which reports to named heaps. With an argument, it waits for a line
// first.
#include <sys/wait.h>
#include <trueprof/heap.h>
#include <unistd.h>

#include "workload.h"

static struct trueprof_heap rows = TRUEPROF_HEAP("rows", 1), pages = TRUEPROF_HEAP("pages", 65536),
                            usual = TRUEPROF_HEAP("usual", 0);

SITE static void take_row(uint64_t number)
{
    trueprof_heap_allocated(&rows, number, 100);
}

SITE static void take_page(uint64_t number)
{
    trueprof_heap_allocated(&pages, number, 4096);
}

// Its blocks are numbered as the rows are, and are not theirs.
SITE static void take_usual(uint64_t number)
{
    trueprof_heap_allocated(&usual, number, 1 << 30);
}

int main(int count, char **arguments)
{
    (void)arguments;
    char line[8];
    if (count > 1)
        CHECK(puts("ready") > 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin));
    for (uint64_t i = 0; i < 1000; i++)
        take_row(i);
    take_usual(1);
    for (uint64_t i = 0; i < 900; i++)
        trueprof_heap_freeing(&rows, i);
    trueprof_heap_freeing(&rows, UINT64_MAX);
    for (uint64_t i = 0; i < 200000; i++) {
        take_page(i << 40);
        trueprof_heap_freeing(&pages, i << 40);
    }
    if (fork() == 0) {
        take_row(5000);
        _exit(0);
    }
    wait(NULL);
}
