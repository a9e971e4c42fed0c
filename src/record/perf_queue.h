// Takes records out of the kernel's rings, and hands them on in order of time.
//
// A ring holds a few dozen samples, and loading a binary's unwind information can take longer
// than that lasts. So other threads do nothing but copy. There are several because the
// scheduler shares time out by thread: beside hundreds of busy ones, one would not get enough.
// They take no lock and never call malloc, since whoever held it could be waiting for its turn.
#pragma once

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "record/perf_events.h"

enum {
    PERF_QUEUE_CHUNKS = 1024
};

struct queued_record {
    struct queued_record *older;
    uint64_t time;
    uint64_t position; // in its ring
    uint32_t ring;     // an index into the events' rings
    uint32_t size;
    alignas(8) unsigned char bytes[];
};

struct record_list {
    VECTOR(struct queued_record *) list;
};

// The chunk that one thread is filling.
struct chunk_cursor {
    uint32_t chunk;
    unsigned char *next;
    size_t room;
};

struct perf_queue {
    const struct perf_events *events;
    pthread_t threads[8];
    size_t thread_count;
    atomic_int started_threads;
    int stop_fd;
    int usual_nice;
    _Atomic uint64_t complete_until; // no record before this time is still to come

    unsigned char *chunks;
    _Atomic uint32_t users[PERF_QUEUE_CHUNKS]; // each one's records, and the thread that fills it
    _Atomic(struct queued_record *) arrived;   // the newest

    struct record_list held; // sorted; the taker's own
    size_t next_held;
    uint64_t *next_position; // for each ring
    struct chunk_cursor takers_cursor;
    uint64_t held_complete_until;
};

// The calling thread is the taker. If it may, it runs at a raised priority until the queue stops.
MUST_CHECK struct error *perf_queue_start(struct perf_queue *queue,
                                          const struct perf_events *events);
// After this, two more batches take everything.
void perf_queue_stop(struct perf_queue *queue);
void perf_queue_destroy(struct perf_queue *queue);

// Starts a batch. `preview` sees each new record at once, before its turn.
void perf_queue_refresh(struct perf_queue *queue,
                        void (*preview)(const struct queued_record *record, void *context),
                        void *context);
// The batch's oldest record, for the caller to release; or null.
struct queued_record *perf_queue_take(struct perf_queue *queue);
void perf_queue_release(struct perf_queue *queue, struct queued_record *record);
