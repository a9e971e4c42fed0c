// Runs a command under a source until it exits or we are told to stop.
#pragma once

#include "record/source.h"

struct session {
    pid_t pid;
    int signal_fd;
    bool has_exited;
    int wait_status;
};

// Starts the command. From here on the signals that end a recording are handled by this module.
MUST_CHECK struct error *session_launch(struct session *session, struct recording *recording,
                                        struct source *source, const char *path,
                                        char *const *arguments);

// Returns once the source has stopped. A signal stops it at once, before a graceful shutdown can
// free the evidence, and is then passed on; the command may still be running.
void session_record(struct session *session, struct recording *recording, struct source *source);
// Waits for the command to exit, passing signals on.
void session_wait(struct session *session);
