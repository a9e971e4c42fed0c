#include "record/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SMALLEST_RING = 64 << 10,
    FEWEST_SAMPLES_IN_RING = 8
};

// Room for about an eighth of a second, unless there are so many CPUs that it would hurt.
static size_t wanted_ring_size(uint64_t hz, size_t cpus)
{
    enum {
        LARGEST_TOTAL = 256 << 20,
        LARGEST_RING = 32 << 20
    };
    size_t size = 1 << 20;
    while (size < hz * PERF_LARGEST_STACK_COPY / 8 && size < LARGEST_RING &&
           size * 2 * cpus <= LARGEST_TOTAL)
        size *= 2;
    return size;
}

static struct error *cannot_open(pid_t tid)
{
    if (errno == EACCES || errno == EPERM)
        return error_from_errno(
            "cannot profile %d, which takes being its owner or root, and that it be not setuid",
            tid);
    return error_from_errno("cannot open a perf event for thread %d", tid);
}

// Each sample takes the whole size that is asked for, so a small ring needs a smaller copy.
static struct error *open_rings(struct perf_events *events, pid_t tid, size_t cpus,
                                bool *is_too_large)
{
    struct perf_event_attr *attributes = &events->attributes;
    attributes->sample_stack_user =
        (uint32_t)MIN((size_t)PERF_LARGEST_STACK_COPY, events->ring_size / FEWEST_SAMPLES_IN_RING);
    attributes->watermark = 1;
    attributes->wakeup_watermark = (uint32_t)(events->ring_size / 8);
    for (int cpu = 0; cpu < (int)cpus; cpu++) {
        int fd = perf_open(attributes, tid, cpu);
        if (fd < 0 && errno == ENODEV)
            continue; // offline
        if (fd < 0)
            return cannot_open(tid);
        VECTOR_PUSH(&events->fds, fd);
        void *page =
            mmap(NULL, PAGE + events->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED) {
            *is_too_large = errno == EPERM || errno == ENOMEM;
            return error_from_errno(
                "cannot map a perf ring; raise `ulimit -l` or kernel.perf_event_mlock_kb");
        }
        VECTOR_PUSH(&events->rings, {cpu, fd, page});
    }
    return NULL;
}

struct error *perf_events_open(struct perf_events *events, const struct perf_choice *choice,
                               uint64_t hz, pid_t tid, bool starts_at_exec)
{
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    *events = (struct perf_events){.attributes = choice->attributes,
                                   .ring_size = wanted_ring_size(hz, cpus)};
    events->attributes.inherit = 1;
    events->attributes.disabled = events->attributes.enable_on_exec = starts_at_exec;
    for (;; events->ring_size /= 2, events->was_shrunk = true) {
        bool is_too_large = false;
        struct error *err = open_rings(events, tid, cpus, &is_too_large);
        if (!is_too_large || events->ring_size <= SMALLEST_RING)
            return err;
        error_destroy(err);
        perf_events_close(events);
    }
}

struct error *perf_events_add_thread(struct perf_events *events, pid_t tid)
{
    VECTOR_EACH (ring, &events->rings) {
        int fd = perf_open(&events->attributes, tid, ring->cpu);
        if (fd < 0)
            return errno == ESRCH ? NULL : cannot_open(tid);
        VECTOR_PUSH(&events->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            return error_from_errno("cannot share a perf ring with thread %d", tid);
    }
    return NULL;
}

void perf_events_stop(struct perf_events *events)
{
    VECTOR_EACH (fd, &events->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct perf_counts perf_events_read(const struct perf_events *events)
{
    struct perf_counts sum = {0};
    VECTOR_EACH (fd, &events->fds) {
        struct perf_counts counts = {0};
        if (read(*fd, &counts, sizeof counts) > 0)
            sum = (struct perf_counts){sum.count + counts.count, sum.running_ns + counts.running_ns,
                                       sum.lost + counts.lost};
    }
    return sum;
}

void perf_events_close(struct perf_events *events)
{
    VECTOR_EACH (ring, &events->rings)
        munmap(ring->page, PAGE + events->ring_size);
    VECTOR_EACH (fd, &events->fds)
        close(*fd);
    VECTOR_FREE(&events->rings);
    VECTOR_FREE(&events->fds);
}
