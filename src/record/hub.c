#include "record/hub.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/attachment.h"

#define LONGEST_PAUSE_NS (20 * NS_PER_MS)

#define COUNTING_PERIOD_NS (500 * NS_PER_MS)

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
            hub->handler->record(hub, client, &entry);
        else if (!object_list_apply(&client->objects, client->process, &entry))
            ring->corrupted = true;
        else if (hub->handler->lists_come_late)
            apply_next_list_early(client);
        else if (hub->lets_clients_walk)
            walk_guide_take_list(&client->guide, ring, &client->process->space.cache);
    }
}

static void take_counters(struct hub *hub, struct client *client)
{
    struct ring_header *header = client->ring.header;
    struct health *health = &client->process->health;
    health->buffer_corrupted = client->ring.corrupted;
    if (!header || client->ring.corrupted) { // and so are these, for all we know
        hub->handler->update(hub, client, 0, 0);
        return;
    }
    bool was_cut_off = client->has_exited && atomic_exchange(&header->sample_in_flight, 0);
    health->lost_samples += atomic_exchange(&header->lost_samples, 0) + was_cut_off;
    health->lost_frees += atomic_exchange(&header->lost_frees, 0);
    health->blocked_us += atomic_exchange(&header->blocked_ns, 0) / NS_PER_US;
    health->unfollowed_children += atomic_exchange(&header->unfollowed_children, 0);
    health->unsampled_threads += atomic_exchange(&header->unsampled_threads, 0);
    uint32_t code = atomic_exchange(&header->client_error, 0);
    if (code && health->client_error != RING_ERROR_HIT_TIMEOUT)
        health->client_error = MIN(code, (uint32_t)RING_ERROR_INVALID_STACK_BOUNDS);
    health->buffer_overran = health->client_error == RING_ERROR_HIT_TIMEOUT;
    hub->lineage.begun += atomic_exchange(&header->programs_begun, 0);
    hub->lineage.failed += atomic_exchange(&header->programs_failed, 0);
    client->process->was_replaced =
        header->is_replaced || (client->has_exited && client->process->was_replaced);
    hub->handler->update(hub, client, atomic_exchange(&header->lost_weight, 0),
                         atomic_exchange(&header->lost_objects, 0));
}

// No one process answers for the programs that never arrived, so the first one does.
static void count_unfollowed(struct hub *hub, bool is_final)
{
    struct process *first = recording_first_process(hub->recording);
    uint64_t count = lineage_count_unfollowed(&hub->lineage, is_final);
    if (first && count > hub->unfollowed_counted) {
        first->health.unfollowed_children += count - hub->unfollowed_counted;
        hub->unfollowed_counted = count;
    }
}

// Its last batch must have been read.
static void end_client(struct hub *hub, struct client *client)
{
    struct process *process = client->process;
    take_counters(hub, client);
    process->health.disconnected = client->has_exited;
    process->exited_early = client->has_exited && process->pid != hub->recording->first_pid;
    if (hub->handler->end)
        hub->handler->end(process);
    recording_end_process(process);
    ring_reader_close(&client->ring);
    if (client->has_exited && client->ring_fd >= 0)
        lineage_watch_ring(&hub->lineage, client->ring_fd);
    else
        cleanup_close(&client->ring_fd);
    if (hub->client.is_attaching && !client->has_exited)
        VECTOR_PUSH(&hub->hooked, process->pid);
    object_list_destroy(&client->objects);
    walk_guide_destroy(&client->guide);
    // A dump's writer may hold a copy, which would keep it watched.
    epoll_ctl(hub->source.fd, EPOLL_CTL_DEL, client->pid_fd, NULL);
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
    previous->was_replaced |= is_recent && !(arrival->flags & RING_HELLO_FORKED);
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
        epoll_ctl(hub->source.fd, EPOLL_CTL_ADD, client->pid_fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

static void admit(struct hub *hub, const struct arrival *arrival, bool is_from_startup)
{
    note_succession(hub, arrival);
    struct process *process = recording_add_process(hub->recording, arrival->pid, arrival->name);
    process->is_fork = arrival->flags & RING_HELLO_FORKED;
    process->space.consults_proc = true;
    process->health.from_startup = is_from_startup;
    process->health.other_protocol = arrival->has_other_protocol;
    hub->lineage.arrived +=
        is_from_startup && !process->is_fork &&
        (hub->recording->processes.count > 1 || arrival->pid != hub->recording->first_pid);
    process->health.own_malloc = !!(arrival->flags & RING_HELLO_OWN_MALLOC);
    process->health.earlier_malloc = !!(arrival->flags & RING_HELLO_EARLIER_MALLOC);
    process->health.deepbind_unseen = !!(arrival->flags & RING_HELLO_DEEPBIND_UNSEEN);

    struct client *client = NEW(struct client);
    client->process = process;
    client->ring_fd = arrival->ring_fd;
    if (arrival->ring_fd >= 0 && !arrival->has_other_protocol)
        error_destroy(ring_reader_open(&client->ring, arrival->ring_fd, hub->settings.capacity));
    process->health.not_recorded = !client->ring.header && !arrival->has_other_protocol;
    watch_exit(hub, client);
    if (hub->handler->start)
        hub->handler->start(hub, process);
    VECTOR_PUSH(&hub->clients, client);
}

static void take_events(struct hub *hub)
{
    enum {
        MAX_EVENTS = 256,
        MAX_ARRIVALS = 256
    };
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(hub->source.fd, events, MAX_EVENTS, 0);
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            ((struct client *)events[i].data.ptr)->has_exited = true;
    struct arrival arrival;
    for (int i = 0; count > 0 && i < MAX_ARRIVALS && listener_next(&hub->listener, &arrival); i++)
        admit(hub, &arrival, true);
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

static void take_all_counters(struct hub *hub)
{
    VECTOR_EACH (client, &hub->clients)
        take_counters(hub, *client);
}

static int64_t poll_rings(struct source *source)
{
    struct hub *hub = (struct hub *)source;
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
    if (now_ns >= hub->next_count_ns) {
        hub->next_count_ns = now_ns + COUNTING_PERIOD_NS;
        take_all_counters(hub);
        lineage_age(&hub->lineage);
    }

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

void hub_catch_up(struct source *source)
{
    poll_rings(source);
    take_all_counters((struct hub *)source);
    count_unfollowed((struct hub *)source, false);
}

static struct attachment attachment_to(struct hub *hub, pid_t pid)
{
    return (struct attachment){&hub->recording->catalog, pid, hub->client.library, &hub->settings,
                               hub->client.forces};
}

struct error *hub_attach(struct source *source, pid_t pid)
{
    struct hub *hub = (struct hub *)source;
    // It may be a child that one of the others has just forked.
    poll_rings(source);
    if (map_get(&hub->latest_by_pid, (uint64_t)pid) != MAP_NONE)
        return NULL;
    struct arrival arrival = {.pid = pid, .ring_fd = -1};
    memcpy(arrival.name, proc_thread_name(pid, pid).text, sizeof(struct thread_name));
    struct attachment attachment = attachment_to(hub, pid);
    struct error *err = attachment_begin(&attachment, &arrival.ring_fd, &arrival.flags);
    if (!err) {
        admit(hub, &arrival, false);
    } else if (err->system_code == EBUSY) {
        struct process *process = recording_add_process(hub->recording, pid, arrival.name);
        process->health.rejected_concurrent = true;
        recording_end_process(process);
    }
    return err;
}

static void detach_from_all(struct hub *hub)
{
    VECTOR_EACH (pid, &hub->hooked) {
        struct attachment attachment = attachment_to(hub, *pid);
        struct error *err = attachment_end(&attachment);
        if (hub->recording->trouble)
            error_destroy(err);
        else
            hub->recording->trouble = err;
    }
    VECTOR_FREE(&hub->hooked);
}

void hub_stop(struct source *source, const struct rusage *usage)
{
    struct hub *hub = (struct hub *)source;
    uint64_t outliving = 0;
    // Fix every ring's end before reading any, so that a shutdown's frees are left out.
    VECTOR_EACH (client, &hub->clients)
        if ((*client)->ring.header)
            ring_reader_refresh(&(*client)->ring);
    size_t known = hub->clients.count;
    for (struct arrival arrival; listener_next(&hub->listener, &arrival);)
        admit(hub, &arrival, true);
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
        outliving += !client->has_exited;
        end_client(hub, client);
    }
    hub->clients.count = 0;
    count_unfollowed(hub, usage != NULL);
    struct process *first = recording_first_process(hub->recording);
    if (usage && first)
        first->health.outliving_processes = outliving + lineage_count_silent(&hub->lineage);
    detach_from_all(hub);
}

void hub_restart(struct hub *hub)
{
    VECTOR_EACH (client, &hub->clients)
        (*client)->peak_private_bytes = 0;
}

static struct error *open_listener(struct hub *hub)
{
    hub->source.fd = epoll_create1(EPOLL_CLOEXEC);
    if (hub->source.fd < 0)
        return error_from_errno("cannot create an epoll descriptor");
    TRY(listener_open(&hub->listener, hub->source.fd, &hub->settings));
    const struct ring_settings *settings = &hub->settings;
    AUTO_FREE char *text =
        string_format("%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":",
                      settings->socket_id, settings->token, settings->interval, settings->capacity,
                      settings->block_timeout_us, settings->purpose);
    environment_set(&hub->source.environment, RING_SETTINGS_VARIABLE, text);
    return environment_preload(&hub->source.environment, hub->client.library);
}

struct error *hub_open(struct hub *hub, const struct client_options *client, struct source **source)
{
    hub->listener.socket_fd = -1;
    hub->client = *client;
    hub->client.library = memory_copy_string(client->library);
    hub->source.attach = client->is_attaching ? hub_attach : NULL;
    hub->source.poll = poll_rings;
    hub->source.catch_up = hub_catch_up;
    hub->source.stop = hub_stop;
    struct error *err = open_listener(hub);
    *source = err ? NULL : &hub->source;
    if (err)
        hub->source.destroy(&hub->source);
    return err;
}

void hub_close(struct hub *hub)
{
    VECTOR_EACH (client, &hub->clients)
        end_client(hub, *client);
    VECTOR_FREE(&hub->clients);
    listener_close(&hub->listener);
    detach_from_all(hub);
    lineage_destroy(&hub->lineage);
    map_destroy(&hub->latest_by_pid);
    cleanup_close(&hub->source.fd);
    environment_destroy(&hub->source.environment);
    free((char *)hub->client.library);
}
