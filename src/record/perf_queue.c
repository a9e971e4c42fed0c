#include "record/perf_queue.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/perf_record.h"

enum {
    LONGEST_PAUSE_MS = 25,
    LARGEST_BACKLOG = 256 << 20
};

struct ring_view {
    const unsigned char *data;
    uint64_t size;
};

static void copy_out(const struct ring_view *ring, uint64_t position, void *out, size_t size)
{
    size_t offset = position & (ring->size - 1), before_wrap = MIN(size, ring->size - offset);
    memcpy(out, ring->data + offset, before_wrap);
    memcpy((char *)out + before_wrap, ring->data, size - before_wrap);
}

static uint64_t word_at(const struct ring_view *ring, uint64_t position)
{
    uint64_t word;
    copy_out(ring, position, &word, sizeof word);
    return word;
}

// A sample's size without the unused part of its stack's room, which is most of it.
static size_t useful_size(const struct ring_view *ring, uint64_t position, size_t size)
{
    size_t offset = sizeof(struct perf_sample_head) +
                    8 * word_at(ring, position + offsetof(struct perf_sample_head, chain_count));
    offset += 8 + (word_at(ring, position + offset) == PERF_SAMPLE_REGS_ABI_NONE
                       ? 0
                       : 8 * PERF_RECORD_REGISTERS);
    bool has_stack = word_at(ring, position + offset) != 0;
    return offset + 8 + (has_stack ? word_at(ring, position + size - 8) : 0);
}

static size_t copy_ring(const struct perf_events *events, uint32_t index, struct record_list *out)
{
    struct perf_event_mmap_page *page = events->rings.items[index].page;
    struct ring_view ring = {(const unsigned char *)page + page->data_offset, events->ring_size};
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    size_t total = 0;
    for (uint64_t tail = page->data_tail; tail < head;) {
        struct perf_event_header header;
        copy_out(&ring, tail, &header, sizeof header);
        bool is_sample = header.type == PERF_RECORD_SAMPLE;
        size_t size = is_sample ? useful_size(&ring, tail, header.size) : header.size;
        struct queued_record *record = memory_resize(NULL, 1, sizeof *record + size);
        record->time = word_at(&ring, tail + (is_sample ? offsetof(struct perf_sample_head, time)
                                                        : size - sizeof(struct perf_trailer) +
                                                              offsetof(struct perf_trailer, time)));
        record->ring = index;
        record->size = (uint32_t)size;
        copy_out(&ring, tail, record->bytes, size);
        VECTOR_PUSH(&out->list, record);
        total += size;
        tail += header.size;
        __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
    }
    return total;
}

// A record gets its time just before it is published, and rings are ordered only within
// themselves. So a ring is complete only up to when the copy before this one began.
static void copy_round(struct perf_queue *queue, bool is_last)
{
    for (uint32_t i = 0; i < queue->events->rings.count; i++) {
        struct ring_progress *progress = &queue->progress[i];
        // Past this backlog, leave the rings to fill: the kernel counts what it then loses.
        if ((!is_last && queue->arrived_bytes >= LARGEST_BACKLOG) ||
            atomic_exchange(&progress->is_taken, true))
            continue;
        uint64_t start_ns = (uint64_t)clock_now_ns();
        struct record_list copied = {0};
        size_t size = copy_ring(queue->events, i, &copied);
        pthread_mutex_lock(&queue->lock);
        VECTOR_EACH (record, &copied.list)
            VECTOR_PUSH(&queue->arrived.list, *record);
        queue->arrived_bytes += size;
        progress->complete_until = is_last ? UINT64_MAX : progress->latest_start_ns;
        pthread_mutex_unlock(&queue->lock);
        progress->latest_start_ns = start_ns;
        progress->is_taken = false;
        VECTOR_FREE(&copied.list);
    }
}

static void ask_to_run_promptly(void)
{
    // A short slice needs no privilege, and from Linux 6.12 lets a waking thread preempt others.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {.size = sizeof attributes,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .slice_ns = 100 * NS_PER_US};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    setpriority(PRIO_PROCESS, (id_t)gettid(), -15);
}

static void *copy_until_stopped(void *argument)
{
    struct perf_queue *queue = argument;
    size_t count = queue->events->rings.count;
    AUTO_FREE struct pollfd *watched = NEW_ARRAY(struct pollfd, count + 1);
    for (size_t i = 0; i <= count; i++)
        watched[i] = (struct pollfd){i < count ? queue->events->rings.items[i].fd : queue->stop_fd,
                                     POLLIN, 0};
    ask_to_run_promptly();

    // Only the first wakes on a timer. The others are there for when a ring is filling.
    int pause_ms = atomic_fetch_add(&queue->started_threads, 1) ? -1 : LONGEST_PAUSE_MS;
    while (!watched[count].revents) {
        copy_round(queue, false);
        poll(watched, count + 1, pause_ms);
        // The thread that owns this ring has exited, but others may still be writing to it.
        for (size_t i = 0; i < count; i++)
            if (watched[i].revents & POLLHUP)
                watched[i].fd = -1;
    }
    return NULL;
}

struct error *perf_queue_start(struct perf_queue *queue, const struct perf_events *events)
{
    *queue = (struct perf_queue){.events = events, .lock = PTHREAD_MUTEX_INITIALIZER};
    queue->progress = NEW_ARRAY(struct ring_progress, events->rings.count);
    queue->stop_fd = eventfd(0, EFD_CLOEXEC);
    while (queue->stop_fd >= 0 && queue->thread_count < COUNT_OF(queue->threads) &&
           !(errno = pthread_create(&queue->threads[queue->thread_count], NULL, copy_until_stopped,
                                    queue)))
        queue->thread_count++;
    return queue->thread_count ? NULL
                               : error_from_errno("cannot start a thread to read the perf rings");
}

void perf_queue_stop(struct perf_queue *queue)
{
    if (!queue->thread_count)
        return;
    eventfd_write(queue->stop_fd, 1);
    while (queue->thread_count)
        pthread_join(queue->threads[--queue->thread_count], NULL);
    copy_round(queue, true);
}

static int compare_records(const void *left, const void *right)
{
    return COMPARE((*(struct queued_record *const *)left)->time,
                   (*(struct queued_record *const *)right)->time);
}

void perf_queue_refresh(struct perf_queue *queue,
                        void (*preview)(const struct queued_record *record, void *context),
                        void *context)
{
    pthread_mutex_lock(&queue->lock);
    struct record_list arrived = queue->arrived;
    queue->arrived = (struct record_list){0};
    queue->arrived_bytes = 0;
    queue->held_complete_until = UINT64_MAX;
    for (size_t i = 0; i < queue->events->rings.count; i++)
        queue->held_complete_until =
            MIN(queue->held_complete_until, queue->progress[i].complete_until);
    pthread_mutex_unlock(&queue->lock);

    size_t kept = 0;
    while (queue->next_held < queue->held.list.count)
        queue->held.list.items[kept++] = queue->held.list.items[queue->next_held++];
    queue->held.list.count = kept;
    queue->next_held = 0;
    VECTOR_EACH (record, &arrived.list) {
        if (preview)
            preview(*record, context);
        VECTOR_PUSH(&queue->held.list, *record);
    }
    VECTOR_FREE(&arrived.list);
    VECTOR_SORT(&queue->held.list, compare_records);
}

struct queued_record *perf_queue_take(struct perf_queue *queue)
{
    if (queue->next_held == queue->held.list.count ||
        queue->held.list.items[queue->next_held]->time > queue->held_complete_until)
        return NULL;
    return queue->held.list.items[queue->next_held++];
}

void perf_queue_destroy(struct perf_queue *queue)
{
    if (!queue->events)
        return;
    perf_queue_stop(queue);
    perf_queue_refresh(queue, NULL, NULL);
    VECTOR_EACH (record, &queue->held.list)
        free(*record);
    VECTOR_FREE(&queue->held.list);
    cleanup_close(&queue->stop_fd);
    free(queue->progress);
}
