// The socket on which clients introduce themselves and hand over their rings.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"
#include "ring/records.h"

struct listener {
    int socket_fd, epoll_fd;
    uint64_t token;
    VECTOR(int) waiting; // accepted, oldest first, and yet to speak
};

struct arrival {
    pid_t pid; // in our namespace
    uint32_t flags;
    bool has_other_protocol;
    char name[sizeof((struct ring_hello){0}).name];
    int ring_fd; // the caller's to close; -1 if there is none
};

// Fills in the socket's id and token. `epoll_fd` becomes readable when a client may have arrived.
MUST_CHECK struct error *listener_open(struct listener *listener, int epoll_fd,
                                       struct ring_settings *settings);
// The programs of one process arrive in the order in which it ran them.
bool listener_next(struct listener *listener, struct arrival *arrival);
void listener_close(struct listener *listener);
