// This process's way to the collector: its ring, the lock over it, and the waits on both.
//
// Every wait is bounded, and after one has run out none is made again until the other side has
// moved. So a dead collector, or a thread that never releases the lock, costs one timeout.
//
// The state sits on a page that the kernel wipes in a forked child, however it was forked. The
// child thus finds the lock free and no ring, and connects under its own identity on first use.
#pragma once

#include <sys/single_threaded.h>

#include "client/stack_walk.h"
#include "client/system_x86_64.h"
#include "client/thread.h"
#include "ring/writer.h"

enum channel_state {
    CHANNEL_UNCONNECTED,
    CHANNEL_OPEN,
    CHANNEL_CLOSED,
};

struct channel {
    _Atomic(struct client_thread *) lock_holder;
    _Atomic bool lock_is_stuck;
    _Atomic enum channel_state state;
    _Atomic uint64_t stalled_at; // 1 + the collector's progress when a wait ran out
    struct ring_writer writer;
    unsigned char *mirrors; // RING_MIRRORS of them
    struct stack_walks *walks;
    struct ring_step *steps; // null in a client that never walks
    uint64_t objects_sent;   // the generation of the list that the collector has
    uint64_t lists_sent;
    int owner_pid; // noted by fork(), and so 0 after a raw clone
    int connected_pid;
};

// Null if no collector started this process.
extern struct channel *client_channel __attribute__((visibility("hidden")));

// Reads the settings. False if there is nothing to record for.
bool channel_start(uint32_t hello_flags);
// Connects, with the lock held, in state CHANNEL_UNCONNECTED.
void channel_connect(void);

// For attaching. This makes a closed channel, if there is none.
bool channel_create(void);
// Whether a living collector records this process, or its parent before the fork.
bool channel_has_collector(void);
// These two need the lock. The first returns the new ring's descriptor, or -1. The second closes
// the channel and gives its memory back, though not its addresses, which other threads may be
// using.
int channel_open_anew(const struct ring_settings *settings);
void channel_retire(void);

// Whether recording has ended. Needs no lock.
static inline bool channel_is_closed(void)
{
    if (!client_channel)
        return true;
    enum channel_state state = client_channel->state;
    return state == CHANNEL_CLOSED ||
           (state == CHANNEL_OPEN && ring_is_closed(client_channel->writer.header));
}

// Marks the thread as inside the client. False if it already is: the caller is then a signal
// handler, and must neither lock nor call channel_leave. `mark` is a local of the caller's.
bool channel_recover(uintptr_t mark);
static inline bool channel_enter(volatile uintptr_t *mark)
{
    if (UNLIKELY(client_thread.busy_at) && !channel_recover((uintptr_t)mark))
        return false;
    *mark = ~(uintptr_t)mark;
    client_thread.busy_at = (uintptr_t)mark;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline void channel_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    client_thread.busy_at = 0;
}

// False if the holder did not let go in time.
bool channel_lock_contended(void);
static inline bool channel_lock(void)
{
    struct client_thread *nobody = NULL;
    if (__libc_single_threaded && !client_channel->lock_holder) {
        atomic_store_explicit(&client_channel->lock_holder, &client_thread, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        return true;
    }
    return atomic_compare_exchange_strong(&client_channel->lock_holder, &nobody, &client_thread) ||
           channel_lock_contended();
}

static inline void channel_unlock(void)
{
    atomic_store_explicit(&client_channel->lock_holder, NULL, memory_order_release);
}

// Between these two, a death or a siglongjmp is counted as the loss of one sample.
static inline void channel_begin_sample(void)
{
    atomic_store_explicit(&client_channel->writer.header->sample_in_flight, 1,
                          memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void channel_commit_sample(enum ring_record_kind kind, size_t size)
{
    ring_commit(&client_channel->writer, RING_MAIN, kind, size);
    atomic_store_explicit(&client_channel->writer.header->sample_in_flight, 0,
                          memory_order_release);
}

// Waits, without the lock, for the collector to make room. False if it is not worth retrying.
bool channel_wait_for_room(void);

// Counts a sample that will not be sent. Needs no lock.
void channel_count_lost(uint64_t weight, uint64_t objects);
void channel_note_error(enum ring_client_error code);
// Counts an attempt to start a program, and then again if it failed. Safe in a vfork child.
void channel_note_program(bool replaces_this_one, bool is_beginning);
