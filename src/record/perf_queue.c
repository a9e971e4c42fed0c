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
    COPIERS_WITH_PRIORITY = 2,
    COPIERS_NICE = -15,
    TAKERS_NICE = -12,
    CHUNK_SIZE = 256 << 10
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

// Null if every chunk is in use. The lowest free one is taken, so memory follows the backlog.
static struct queued_record *allocate(struct perf_queue *queue, struct chunk_cursor *cursor,
                                      size_t size)
{
    size = (sizeof(struct queued_record) + size + 7) & ~(size_t)7;
    if (cursor->room < size) {
        uint32_t chunk = 0;
        for (uint32_t vacant = 0; chunk < PERF_QUEUE_CHUNKS; chunk++, vacant = 0)
            if (!queue->users[chunk] &&
                atomic_compare_exchange_strong(&queue->users[chunk], &vacant, 1))
                break;
        if (chunk == PERF_QUEUE_CHUNKS)
            return NULL;
        if (cursor->next)
            queue->users[cursor->chunk]--;
        cursor->chunk = chunk;
        cursor->next = queue->chunks + (size_t)chunk * CHUNK_SIZE;
        cursor->room = CHUNK_SIZE;
    }
    queue->users[cursor->chunk]++;
    cursor->next += size;
    cursor->room -= size;
    return (struct queued_record *)(cursor->next - size);
}

void perf_queue_release(struct perf_queue *queue, struct queued_record *record)
{
    queue->users[((unsigned char *)record - queue->chunks) / CHUNK_SIZE]--;
}

// False if it had to leave some. The ring then fills, and the kernel counts what it loses.
//
// A thread can lose the CPU at any point, and others then pass it. So a copy counts only if the
// ring's tail has not moved meanwhile, and is published before the tail moves. Two threads may
// publish the same record; the taker keeps the first.
static bool copy_ring(struct perf_queue *queue, uint32_t index, struct chunk_cursor *cursor)
{
    struct perf_event_mmap_page *page = queue->events->rings.items[index].page;
    struct ring_view ring = {(const unsigned char *)page + page->data_offset,
                             queue->events->ring_size};
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (__u64 tail; (tail = __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE)) < head;) {
        struct perf_event_header header;
        copy_out(&ring, tail, &header, sizeof header);
        bool is_sample = header.type == PERF_RECORD_SAMPLE;
        size_t size = is_sample ? useful_size(&ring, tail, header.size) : header.size;
        size = MIN(size, header.size);
        struct queued_record *record = allocate(queue, cursor, size);
        if (!record)
            return false;
        size_t time_offset =
            is_sample ? offsetof(struct perf_sample_head, time)
                      : size - sizeof(struct perf_trailer) + offsetof(struct perf_trailer, time);
        *record = (struct queued_record){queue->arrived, word_at(&ring, tail + time_offset), tail,
                                         index, (uint32_t)size};
        copy_out(&ring, tail, record->bytes, size);
        atomic_thread_fence(memory_order_acquire);
        if (__atomic_load_n(&page->data_tail, __ATOMIC_RELAXED) != tail) {
            perf_queue_release(queue, record);
            continue;
        }
        while (!atomic_compare_exchange_weak(&queue->arrived, &record->older, record))
            ;
        __atomic_compare_exchange_n(&page->data_tail, &tail, tail + header.size, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    return true;
}

static void copy_round(struct perf_queue *queue, struct chunk_cursor *cursor)
{
    // Rings are ordered only within themselves, and a record gets its time before it is published.
    uint64_t complete_until = (uint64_t)(clock_now_ns() - 5 * NS_PER_MS),
             known = queue->complete_until;
    bool has_all = true;
    for (uint32_t i = 0; i < queue->events->rings.count; i++)
        has_all &= copy_ring(queue, i, cursor);
    while (has_all && known < complete_until &&
           !atomic_compare_exchange_weak(&queue->complete_until, &known, complete_until))
        ;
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
    setpriority(PRIO_PROCESS, (id_t)gettid(), COPIERS_NICE);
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
    for (struct chunk_cursor cursor = {0}; !watched[count].revents;) {
        copy_round(queue, &cursor);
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
    *queue = (struct perf_queue){.events = events};
    queue->next_position = NEW_ARRAY(uint64_t, events->rings.count);
    queue->usual_nice = getpriority(PRIO_PROCESS, 0);
    bool has_priority =
        setpriority(PRIO_PROCESS, (id_t)gettid(), MIN(queue->usual_nice, TAKERS_NICE)) == 0;
    // Every copier wakes whenever a ring has grown, and with priority few are enough.
    size_t copiers = has_priority ? COPIERS_WITH_PRIORITY : COUNT_OF(queue->threads);
    queue->stop_fd = eventfd(0, EFD_CLOEXEC);
    queue->chunks = memory_reserve((size_t)PERF_QUEUE_CHUNKS * CHUNK_SIZE);
    while (queue->stop_fd >= 0 && queue->thread_count < copiers &&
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
    setpriority(PRIO_PROCESS, (id_t)gettid(), queue->usual_nice);
    eventfd_write(queue->stop_fd, 1);
    while (queue->thread_count)
        pthread_join(queue->threads[--queue->thread_count], NULL);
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
    // Once the threads have stopped, the rest is copied here. And with every chunk in use, waiting
    // for a ring to catch up would be waiting for ever.
    if (!queue->thread_count)
        copy_round(queue, &queue->takers_cursor);
    bool takes_all = !queue->thread_count || queue->users[PERF_QUEUE_CHUNKS - 1];
    queue->held_complete_until = takes_all ? UINT64_MAX : queue->complete_until;

    size_t kept = 0;
    while (queue->next_held < queue->held.list.count)
        queue->held.list.items[kept++] = queue->held.list.items[queue->next_held++];
    queue->held.list.count = kept;
    queue->next_held = 0;
    struct record_list newest_first = {0};
    for (struct queued_record *record = atomic_exchange(&queue->arrived, NULL); record;
         record = record->older)
        VECTOR_PUSH(&newest_first.list, record);
    while (newest_first.list.count) {
        struct queued_record *record = newest_first.list.items[--newest_first.list.count];
        if (record->position < queue->next_position[record->ring]) {
            perf_queue_release(queue, record);
            continue;
        }
        queue->next_position[record->ring] = record->position + 1;
        preview(record, context);
        VECTOR_PUSH(&queue->held.list, record);
    }
    VECTOR_FREE(&newest_first.list);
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
    free(queue->chunks);
    VECTOR_FREE(&queue->held.list);
    cleanup_close(&queue->stop_fd);
    free(queue->next_position);
}
