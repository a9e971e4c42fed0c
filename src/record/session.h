// Drives a source until its process exits, its time is up, or we are told to stop.
// Once a session has begun, the signals that end a recording are this module's.
#pragma once

#include "record/source.h"

struct session {
    struct recording *recording;
    struct source *source;
    int64_t duration_ns; // 0 for no limit

    pid_t pid;
    int signal_fd;
    int exit_fd; // readable when a process that is not our child has exited; otherwise -1
    bool is_parent, has_exited;
    int wait_status;
};

// Zero the session and set its first three fields before either.
// `*is_commands_fault` tells an error of the exec from one of ours.
MUST_CHECK struct error *session_launch(struct session *session, const char *path,
                                        char *const *arguments, bool *is_commands_fault);
MUST_CHECK struct error *session_attach(struct session *session, pid_t pid);

// Returns once the source has stopped. A signal stops it at once, before a graceful shutdown can
// free the evidence, and is then passed on to a launched command, which may still be running.
void session_record(struct session *session);
// Waits for a launched command to exit, passing signals on.
void session_wait(struct session *session);
