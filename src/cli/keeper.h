// A process that takes a recording's profiles in turn, and keeps what lasts between them.
//
// Each dump is made by a short-lived copy of the collector, which can remember nothing for the
// next. So one more copy stays, and is sent each profile through a socket.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"

// Set the first three fields, and zero the rest. The functions run in the keeper's process.
struct keeper {
    // It may change the profile. After a failure, no more is taken.
    struct error *(*take)(void *context, struct profile *profile);
    struct error *(*finish)(void *context); // may be null
    void *context;
    pid_t pid; // 0 until it has started
    int fd;
};

// Does nothing if it has started, or has no `take`.
MUST_CHECK struct error *keeper_start(struct keeper *keeper);
// One sender at a time. It returns once the profile has been taken.
MUST_CHECK struct error *keeper_send(const struct keeper *keeper, const struct profile *profile);
// Waits for it to finish. False if it failed, in which case it has said why.
bool keeper_stop(struct keeper *keeper);
