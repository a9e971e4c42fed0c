#include "client/loader_gate.h"

#include "client/lookup.h"

#include "client/system_x86_64.h"
#include "client/thread.h"

enum {
    NAP_US = 50,
    NAPS = 200
};

static int (*next_iterate)(loader_visitor *visit, void *data);
static _Atomic int theirs, ours; // threads that are iterating, or are about to
static _Atomic bool gave_up;     // until `theirs` falls, waiting again is pointless

void loader_gate_start(void)
{
    if (!next_iterate)
        next_iterate = lookup_next("dl_iterate_phdr");
}

void loader_gate_reset(void)
{
    theirs = client_thread.iterating != 0;
    ours = 0;
}

// NOLINTNEXTLINE(readability-redundant-declaration)
EXPORT __typeof__(dl_iterate_phdr) dl_iterate_phdr __attribute__((alias("loader_gate_hook")));

int loader_gate_hook(loader_visitor *visit, void *data)
{
    loader_gate_start();
    if (client_thread.iterating++ == 0) {
        theirs++;
        for (int naps = 0; ours && naps < NAPS && !client_thread.busy_at; naps++) {
            theirs--;
            system_sleep_us(NAP_US);
            theirs++;
        }
    }
    int result = next_iterate(visit, data);
    if (--client_thread.iterating == 0) {
        theirs--;
        gave_up = false;
    }
    return result;
}

void loader_gate_iterate(loader_visitor *visit, void *data)
{
    ours++;
    // Inside one of the program's callbacks this thread already holds the lock, which is recursive.
    for (int naps = 0; theirs && !client_thread.iterating && !gave_up; naps++) {
        system_sleep_us(NAP_US);
        if (naps == NAPS)
            gave_up = true;
    }
    if (!theirs || client_thread.iterating)
        next_iterate(visit, data);
    ours--;
}

void loader_gate_iterate_regardless(loader_visitor *visit, void *data)
{
    next_iterate(visit, data);
}
