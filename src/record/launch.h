// Starts the profiled command, with the descriptors, signals and limits that we were given.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/vector.h"

// Changes to our own environment, for the command only. All zero changes nothing.
struct environment {
    VECTOR(char *) assignments;
};

void environment_set(struct environment *environment, const char *name, const char *value);
// Puts `library` in front of the user's LD_PRELOAD, in place of any other trueprof client.
MUST_CHECK struct error *environment_preload(struct environment *environment, const char *library);
void environment_destroy(struct environment *environment);

// Searches PATH as a shell would. The error's code is ENOENT if there is no such command.
MUST_CHECK struct error *launch_find_command(const char *name, char **path);

struct launch {
    pid_t pid;
    int gate_fd;
    const char *path;
};

// Forks a child that waits, so that it can be attached to before it runs. `mask` is the signal
// mask that it gets. After an error there is no child.
MUST_CHECK struct error *launch_prepare(struct launch *launch, const char *path,
                                        char *const *arguments,
                                        const struct environment *environment,
                                        const sigset_t *mask);
// Lets it exec, and returns when it has. After an error there is no child.
MUST_CHECK struct error *launch_release(struct launch *launch);
void launch_cancel(struct launch *launch);
