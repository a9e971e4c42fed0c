// The kernel's events for a recording, and the ring that they share on each CPU.
//
// An inherited event can be mapped only if it is bound to one CPU, and inheritance reaches only
// future threads. So there is an event for each CPU and each thread that already exists.
#pragma once

#include "record/perf_choice.h"

struct perf_ring {
    int cpu, fd;
    struct perf_event_mmap_page *page; // the data follows it
};

struct perf_events {
    struct perf_event_attr attributes;
    size_t ring_size;
    bool was_shrunk; // by the limit on locked memory
    VECTOR(struct perf_ring) rings;
    VECTOR(int) fds;
};

// Opens and maps the events of a first thread. Ring and stack copy are sized together from what
// the limits allow. Close the events even after an error.
MUST_CHECK struct error *perf_events_open(struct perf_events *events,
                                          const struct perf_choice *choice, uint64_t hz, pid_t tid,
                                          bool starts_at_exec);
// Adds another thread's, into the same rings. One that has exited is no error.
MUST_CHECK struct error *perf_events_add_thread(struct perf_events *events, pid_t tid);

struct perf_counts {
    uint64_t count, running_ns, lost; // `lost` is 0 before Linux 6.0
};

// Inherited events' are included.
struct perf_counts perf_events_read(const struct perf_events *events);
void perf_events_stop(struct perf_events *events);
void perf_events_close(struct perf_events *events);
