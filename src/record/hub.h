// Follows every process that has our client in it: takes its ring, reads it, and notices its end.
//
// Clients never wake the collector, which would cost them ten times a record. The hub reads on a
// timer instead, the sooner the faster the rings fill.
#pragma once

#include "record/lineage.h"
#include "record/listener.h"
#include "record/object_list.h"
#include "record/proc.h"
#include "record/source.h"
#include "record/walk_guide.h"

struct client {
    struct process *process;
    struct ring_reader ring;
    struct object_list objects;
    struct walk_guide guide;
    int ring_fd;
    int pid_fd; // -1 if the process was gone when we heard of it, or the kernel has none
    bool has_exited;
    uint64_t peak_private_bytes;
    int64_t next_memory_reading_ns;
};

struct hub;

// What a kind of recording does with its clients.
struct hub_handler {
    void (*start)(struct hub *hub, struct process *process); // may be null
    // A record of a kind that the hub does not know. Sets `ring.corrupted` if it is malformed.
    void (*record)(struct hub *hub, struct client *client, const struct ring_entry *entry);
    // Brings the tally up to date, with what has been lost since the last call.
    void (*update)(struct hub *hub, struct client *client, uint64_t lost_weight,
                   uint64_t lost_objects);
    void (*end)(struct process *process); // may be null
    bool lists_come_late;                 // after the samples that need them
};

struct hub {
    struct source source;
    struct recording *recording;
    struct ring_settings settings;
    const struct hub_handler *handler;
    bool lets_clients_walk;
    struct client_options client;
    struct listener listener;
    VECTOR(struct client *) clients;
    VECTOR(pid_t) hooked;     // the processes to detach from
    struct map latest_by_pid; // index in the recording's processes
    struct lineage lineage;
    uint64_t unfollowed_counted;
    int64_t last_poll_ns, next_count_ns;
};

// Zero the hub and set its first five fields: of the source, the functions that are not below; of
// the settings, all but the first two. An error destroys the source.
MUST_CHECK struct error *hub_open(struct hub *hub, const struct client_options *client,
                                  struct source **source);
void hub_restart(struct hub *hub);
void hub_close(struct hub *hub);

// The source's functions, for one that adds to them.
MUST_CHECK struct error *hub_attach(struct source *source, pid_t pid);
void hub_catch_up(struct source *source);
void hub_stop(struct source *source, const struct rusage *usage);

static inline struct machine_stack hub_stack_of(const struct ring_stack_bytes *bytes)
{
    return (struct machine_stack){
        bytes->data,           bytes->address,           bytes->size,          bytes->unchanged,
        bytes->alternate_data, bytes->alternate_address, bytes->alternate_size};
}
