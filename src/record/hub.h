// Follows every process that has our client in it: takes its ring, reads it, and notices its end.
//
// Clients never wake the collector, which would cost them ten times a record. The hub reads on a
// timer instead, the sooner the faster the rings fill.
#pragma once

#include "record/listener.h"
#include "record/object_list.h"
#include "record/proc.h"
#include "record/source.h"

struct client {
    struct process *process;
    struct ring_reader ring;
    struct object_list objects;
    int pid_fd; // -1 if the process was gone when we heard of it, or the kernel has none
    bool has_exited;
    uint64_t peak_private_bytes;
    int64_t next_memory_reading_ns;
    uint64_t lost_weight, lost_objects; // filled in when it ends
};

// What a kind of recording does with its clients.
struct hub_handler {
    void (*start)(void *context, struct client *client); // may be null
    // A record of a kind that the hub does not know. Sets `ring.corrupted` if it is malformed.
    void (*record)(void *context, struct client *client, const struct ring_entry *entry);
    void (*end)(void *context, struct client *client);
    bool lists_come_late; // after the samples that need them
};

struct hub {
    struct recording *recording;
    struct ring_settings settings;
    const struct hub_handler *handler;
    void *context;
    int epoll_fd;
    struct listener listener;
    VECTOR(struct client *) clients;
    struct map latest_by_pid; // index in the recording's processes
    int64_t last_poll_ns;
};

// Zero the hub and set its first four fields first; of the settings, the last three.
// It sets up `source` to preload `library`. Close the hub even after an error.
MUST_CHECK struct error *hub_open(struct hub *hub, const char *library, struct source *source);
int64_t hub_poll(struct hub *hub);
void hub_stop(struct hub *hub, const struct rusage *usage);
void hub_close(struct hub *hub);
