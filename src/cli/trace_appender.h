// Adds a recording's dumps to one Perfetto trace, as they come.
//
// Each dump is made by a short-lived copy of the collector, but a trace's entries last from one
// dump to the next. So one more copy keeps them, and is sent each profile through a pipe.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"

// All zero is one that has not started.
struct trace_appender {
    pid_t pid;
    int fd;
};

MUST_CHECK struct error *trace_appender_start(struct trace_appender *appender, const char *path);
// One sender at a time. It returns once the profile is in the file.
MUST_CHECK struct error *trace_appender_send(const struct trace_appender *appender,
                                             const struct profile *profile);
void trace_appender_stop(struct trace_appender *appender);
