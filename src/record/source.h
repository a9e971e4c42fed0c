// Where a recording's samples come from. A session drives any of them the same way.
#pragma once

#include "record/export.h"
#include "record/launch.h"

struct source {
    // Readable when there is something to do before the time that `poll` asked for.
    int fd;
    // What the launched command needs in its environment.
    struct environment environment;
    // Given the command before it runs. May be null.
    struct error *(*attach)(struct source *source, pid_t pid);
    // Takes in what has arrived, and returns the nanoseconds until it should be called again.
    int64_t (*poll)(struct source *source);
    // Takes in what has arrived, and nothing after it. `usage` is null unless the command exited.
    void (*stop)(struct source *source, const struct rusage *usage);
    void (*export)(struct source *source, struct recorded_profile *result);
    void (*destroy)(struct source *source);
};
