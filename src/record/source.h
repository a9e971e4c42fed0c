// Where a recording's samples come from. A session drives any of them the same way.
#pragma once

#include "record/export.h"
#include "record/launch.h"

// For a source that has a client inside the process.
struct client_options {
    const char *library;
    bool is_attaching; // and not preloading
    bool forces;       // past a seccomp filter that cannot be read
};

struct source {
    // Readable when there is something to do before the time that `poll` asked for.
    int fd;
    // What the launched command needs in its environment.
    struct environment environment;
    // Given the command before it runs, or a running process. May be null for a command.
    struct error *(*attach)(struct source *source, pid_t pid);
    // Takes in what has arrived, and returns the nanoseconds until it should be called again.
    int64_t (*poll)(struct source *source);
    // Gets ready to export all that has happened so far, and goes on.
    void (*catch_up)(struct source *source);
    // Forgets what it has caught up with.
    void (*restart)(struct source *source);
    // Takes in what has arrived, and nothing after it. `usage` is null unless the command exited.
    void (*stop)(struct source *source, const struct rusage *usage);
    // It may add to the tallies, so before the end it is called in a forked copy of the collector.
    void (*export)(struct source *source, struct recorded_profile *result);
    void (*destroy)(struct source *source);
};
