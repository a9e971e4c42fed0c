#include "record/hub.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"

#define LONGEST_PAUSE_NS (20 * NS_PER_MS)

struct error *hub_open(struct hub *hub, const char *library, struct source *source)
{
    hub->listener.socket_fd = -1;
    source->fd = hub->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (hub->epoll_fd < 0)
        return error_from_errno("cannot create an epoll descriptor");
    TRY(listener_open(&hub->listener, hub->epoll_fd, &hub->settings));
    const struct ring_settings *settings = &hub->settings;
    AUTO_FREE char *text = string_format(
        "%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":", settings->socket_id,
        settings->token, settings->interval, settings->capacity, settings->block_timeout_us);
    environment_set(&source->environment, RING_SETTINGS_VARIABLE, text);
    return environment_preload(&source->environment, library);
}

static void apply_next_list_early(struct client *client)
{
    struct ring_entry entry;
    struct ring_objects list;
    if (ring_reader_peek(&client->ring, RING_OBJECTS, &entry) &&
        ring_reader_copy(&client->ring, &entry, &list, sizeof list) && list.covers_earlier_samples)
        object_list_apply(&client->objects, client->process, &entry);
}

static void read_batch(struct hub *hub, struct client *client)
{
    struct ring_reader *ring = &client->ring;
    if (hub->handler->lists_come_late)
        apply_next_list_early(client);
    for (struct ring_entry entry; ring_reader_next(ring, &entry);) {
        if (entry.kind != RING_OBJECTS)
            hub->handler->record(hub->context, client, &entry);
        else if (!object_list_apply(&client->objects, client->process, &entry))
            ring->corrupted = true;
        else if (hub->handler->lists_come_late)
            apply_next_list_early(client);
    }
}

static void take_counters(struct client *client)
{
    const struct ring_header *header = client->ring.header;
    struct health *health = &client->process->health;
    health->buffer_corrupted = client->ring.corrupted;
    if (client->ring.corrupted)
        return; // and so are these, for all we know
    bool was_cut_off = client->has_exited && header->sample_in_flight;
    health->lost_samples += header->lost_samples + was_cut_off;
    health->lost_frees = header->lost_frees;
    health->blocked_us = header->blocked_ns / NS_PER_US;
    health->unfollowed_children = header->unfollowed_children;
    health->unsampled_threads = header->unsampled_threads;
    health->client_error = MIN(header->client_error, (uint32_t)RING_ERROR_INVALID_STACK_BOUNDS);
    health->buffer_overran = health->client_error == RING_ERROR_HIT_TIMEOUT;
    client->lost_weight = header->lost_weight;
    client->lost_objects = header->lost_objects;
}

// Its last batch must have been read.
static void end_client(struct hub *hub, struct client *client)
{
    struct process *process = client->process;
    if (client->ring.header)
        take_counters(client);
    process->health.disconnected = client->has_exited;
    process->exited_early = client->has_exited && process->pid != hub->recording->first_pid;
    hub->handler->end(hub->context, client);
    recording_end_process(process);
    ring_reader_close(&client->ring);
    object_list_destroy(&client->objects);
    cleanup_close(&client->pid_fd);
    free(client);
}

// A process that says hello as a new program has left its previous one by exec, unless that one
// ended long ago and its pid has come round again.
static void note_succession(struct hub *hub, const struct arrival *arrival)
{
    struct recording *recording = hub->recording;
    uint32_t index =
        map_put(&hub->latest_by_pid, (uint64_t)arrival->pid, (uint32_t)recording->processes.count);
    if (index == MAP_NONE)
        return;
    struct process *previous = recording->processes.items[index];
    bool is_recent =
        !previous->has_ended ||
        (uint64_t)clock_read_ns(CLOCK_REALTIME) - previous->health.start_ns < NS_PER_SECOND;
    previous->was_replaced = is_recent && !(arrival->flags & RING_HELLO_FORKED);
    VECTOR_EACH (client, &hub->clients)
        if ((*client)->process == previous)
            (*client)->has_exited = true;
}

static void watch_exit(struct hub *hub, struct client *client)
{
    client->pid_fd = (int)syscall(SYS_pidfd_open, client->process->pid, 0);
    if (client->pid_fd < 0)
        client->has_exited = errno == ESRCH || errno == EINVAL;
    else
        epoll_ctl(hub->epoll_fd, EPOLL_CTL_ADD, client->pid_fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

static void admit(struct hub *hub, const struct arrival *arrival)
{
    note_succession(hub, arrival);
    struct process *process = recording_add_process(hub->recording, arrival->pid, arrival->name);
    process->is_fork = arrival->flags & RING_HELLO_FORKED;
    process->space.consults_proc = true;
    process->health.from_startup = true;
    process->health.own_malloc = !!(arrival->flags & RING_HELLO_OWN_MALLOC);
    process->health.earlier_malloc = !!(arrival->flags & RING_HELLO_EARLIER_MALLOC);
    process->health.deepbind_unseen = !!(arrival->flags & RING_HELLO_DEEPBIND_UNSEEN);

    struct client *client = NEW(struct client);
    client->process = process;
    if (arrival->ring_fd >= 0)
        error_destroy(ring_reader_open(&client->ring, arrival->ring_fd, hub->settings.capacity));
    cleanup_close(&arrival->ring_fd);
    process->health.not_recorded = !client->ring.header;
    watch_exit(hub, client);
    if (hub->handler->start)
        hub->handler->start(hub->context, client);
    VECTOR_PUSH(&hub->clients, client);
}

static void take_events(struct hub *hub)
{
    enum {
        MAX_EVENTS = 256,
        MAX_ARRIVALS = 256
    };
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(hub->epoll_fd, events, MAX_EVENTS, 0);
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            ((struct client *)events[i].data.ptr)->has_exited = true;
    struct arrival arrival;
    for (int i = 0; count > 0 && i < MAX_ARRIVALS && listener_next(&hub->listener, &arrival); i++)
        admit(hub, &arrival);
}

static void read_memory(struct client *client, int64_t now_ns, int64_t age_ns)
{
    if (now_ns < client->next_memory_reading_ns || client->has_exited)
        return;
    client->next_memory_reading_ns = now_ns + MIN(age_ns / 16, 250 * NS_PER_MS);
    struct resident_memory memory;
    struct health *health = &client->process->health;
    if (proc_resident_memory(client->process->pid, &memory)) {
        client->peak_private_bytes = MAX(client->peak_private_bytes, memory.private_bytes);
        health->peak_rss_bytes = MAX(health->peak_rss_bytes, memory.total_bytes);
    }
    // Without a pidfd, this is how an exit shows.
    if (client->pid_fd < 0 && kill(client->process->pid, 0) != 0 && errno == ESRCH)
        client->has_exited = true;
}

int64_t hub_poll(struct hub *hub)
{
    take_events(hub);
    int64_t now_ns = clock_now_ns();
    uint64_t fullest = 0;
    size_t kept = 0;
    VECTOR_EACH (item, &hub->clients) {
        struct client *client = *item;
        read_memory(client, now_ns, now_ns - hub->recording->start_monotonic_ns);
        if (client->ring.header) {
            uint64_t backlog = ring_reader_refresh(&client->ring);
            fullest = MAX(fullest, backlog);
            read_batch(hub, client);
        }
        if (client->has_exited || client->ring.corrupted)
            end_client(hub, client);
        else
            hub->clients.items[kept++] = client;
    }
    hub->clients.count = kept;

    // Come back when, at this rate, the fullest ring is a sixteenth full. Slow down gradually.
    int64_t elapsed_ns = MIN(now_ns - hub->last_poll_ns, LONGEST_PAUSE_NS);
    hub->last_poll_ns = now_ns;
    double ratio = (double)hub->settings.capacity / 16 / (double)(fullest + 1);
    int64_t period_ns = (int64_t)((double)elapsed_ns * MIN(ratio, 2.0));
    int64_t pause_ns = MIN(period_ns, LONGEST_PAUSE_NS) - (clock_now_ns() - now_ns);
    return MAX(pause_ns, 0);
}

// Readings on a timer can miss a peak, or a whole short life. The kernel's figure misses nothing,
// but includes our ring, and cannot be had for each of several processes.
static void take_kernels_peak(struct client *client, const struct rusage *usage)
{
    const struct ring_lane *lane = &client->ring.lanes[RING_MAIN];
    uint64_t peak = (uint64_t)usage->ru_maxrss * 1024, ring = MIN(lane->position, lane->capacity);
    struct health *health = &client->process->health;
    health->peak_rss_bytes = MAX(health->peak_rss_bytes, peak - MIN(peak, ring));
}

void hub_stop(struct hub *hub, const struct rusage *usage)
{
    // Fix every ring's end before reading any, so that a shutdown's frees are left out.
    VECTOR_EACH (client, &hub->clients)
        if ((*client)->ring.header)
            ring_reader_refresh(&(*client)->ring);
    size_t known = hub->clients.count;
    for (struct arrival arrival; listener_next(&hub->listener, &arrival);)
        admit(hub, &arrival);
    listener_close(&hub->listener);

    for (size_t i = 0; i < hub->clients.count; i++) {
        struct client *client = hub->clients.items[i];
        struct pollfd exit_watch = {client->pid_fd, POLLIN, 0};
        bool is_first = client->process->pid == hub->recording->first_pid;
        if (usage && (is_first || poll(&exit_watch, 1, 0) > 0))
            client->has_exited = true;
        if (client->ring.header && (i >= known || client->has_exited))
            ring_reader_refresh(&client->ring);
        if (client->ring.header)
            read_batch(hub, client);
        read_memory(client, INT64_MAX / 2, 0);
        if (usage && hub->recording->processes.count == 1)
            take_kernels_peak(client, usage);
        end_client(hub, client);
    }
    hub->clients.count = 0;
}

void hub_close(struct hub *hub)
{
    VECTOR_EACH (client, &hub->clients)
        end_client(hub, *client);
    VECTOR_FREE(&hub->clients);
    listener_close(&hub->listener);
    map_destroy(&hub->latest_by_pid);
    cleanup_close(&hub->epoll_fd);
}
