// One process's heaps, and the profile that they make.
#pragma once

#include "record/export.h"
#include "record/heap_tally.h"
#include "ring/records.h"

struct named_heap {
    struct heap_tally tally;
    char name[RING_HEAP_NAME_SIZE];
};

// What a process's `tally` points to in a heap recording.
struct process_heaps {
    struct heap_tally of_malloc;
    VECTOR(struct named_heap *) named; // by number; null where there is none
    struct heap_estimate lost;
    uint64_t peak_private_bytes;
};

void heap_export(struct recording *recording, uint64_t interval, struct recorded_profile *result);
