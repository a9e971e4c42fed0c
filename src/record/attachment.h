// Gets our client into a process that was started without it, and out of its way again.
#pragma once

#include "record/catalog.h"
#include "ring/records.h"

struct attachment {
    struct catalog *catalog;
    pid_t pid;
    const char *library; // the client's path
    const struct ring_settings *settings;
    bool forces; // past a seccomp filter that cannot be read
};

// `*blind_spots` are flags of a hello. The error's code is EBUSY if the process has a recorder
// already.
MUST_CHECK struct error *attachment_begin(const struct attachment *attachment, int *ring_fd,
                                          uint32_t *blind_spots);
// A process that has exited, or has become another program, needs nothing.
MUST_CHECK struct error *attachment_end(const struct attachment *attachment);
