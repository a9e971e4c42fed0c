// Takes records out of the kernel's rings, and hands them on in order of time.
//
// A ring holds a few dozen samples, and loading a binary's unwind information can take longer
// than that lasts. So other threads do nothing but copy. There are several because the
// scheduler shares time out by thread: beside hundreds of busy ones, one would not get enough.
#pragma once

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "record/perf_events.h"

struct queued_record {
    uint64_t time;
    uint32_t ring; // an index into the events' rings
    uint32_t size;
    alignas(8) unsigned char bytes[];
};

struct record_list {
    VECTOR(struct queued_record *) list;
};

struct ring_progress {
    atomic_bool is_taken; // by a copying thread
    uint64_t latest_start_ns;
    uint64_t complete_until; // no record before this time is still to come
};

struct perf_queue {
    const struct perf_events *events;
    pthread_t threads[12];
    size_t thread_count;
    atomic_int started_threads;
    int stop_fd;
    struct ring_progress *progress; // for each ring

    pthread_mutex_t lock; // over these, and each `complete_until`
    struct record_list arrived;
    _Atomic size_t arrived_bytes;

    struct record_list held; // sorted; the taker's own
    size_t next_held;
    uint64_t held_complete_until;
};

MUST_CHECK struct error *perf_queue_start(struct perf_queue *queue,
                                          const struct perf_events *events);
// Copies what is left, after which everything can be taken.
void perf_queue_stop(struct perf_queue *queue);
void perf_queue_destroy(struct perf_queue *queue);

// Starts a batch. `preview` sees each new record at once, before its turn.
void perf_queue_refresh(struct perf_queue *queue,
                        void (*preview)(const struct queued_record *record, void *context),
                        void *context);
// The batch's oldest record, for the caller to free; or null.
struct queued_record *perf_queue_take(struct perf_queue *queue);
