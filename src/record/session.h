// Drives a source until its processes exit, its time is up, or we are told to stop.
// Once a session has begun, the signals that end a recording are this module's.
#pragma once

#include "record/source.h"

// Zero means none of each.
struct session_limits {
    uint64_t delay_ns, duration_ns, every_ns;
    uint64_t memory_bytes, cpu_ns; // the collector's own
};

struct session {
    struct recording *recording;
    struct source *source;
    struct session_limits limits;

    pid_t pid; // of the command, or of the first process attached to
    int signal_fd;
    int exits_fd;         // readable when a process that is not our child has exited; otherwise -1
    size_t running_count; // of those
    bool is_parent, has_exited, is_delayed;
    int wait_status;
    int64_t start_ns, next_dump_ns, next_chores_ns, pause_ns;
};

// Zero the session and set its first three fields before either.
// `*is_commands_fault` tells an error of the exec from one of ours.
MUST_CHECK struct error *session_launch(struct session *session, const char *path,
                                        char *const *arguments, bool *is_commands_fault);
// It may be called for several processes.
MUST_CHECK struct error *session_attach(struct session *session, pid_t pid);

// Returns true when a dump is due, by the clock or by SIGUSR1;
// call it again to go on. Returns false once the source has stopped. A signal stops it at once,
// before a graceful shutdown can free the evidence, and is then passed on to a launched command,
// which may still be running.
bool session_record(struct session *session);
// Gets the source ready to export, in mid-run.
void session_catch_up(struct session *session);
// Forgets what it has caught up with.
void session_restart(struct session *session);
// Waits for a launched command to exit, passing signals on.
void session_wait(struct session *session);
