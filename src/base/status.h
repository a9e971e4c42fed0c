// The processes and threads in /proc, and the fields of each one's status file.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vector.h"

struct pid_list {
    VECTOR(pid_t) list;
};

void pid_list_destroy(struct pid_list *pids);

// Both append. A process that is gone has no threads.
void status_list_processes(struct pid_list *pids);
void status_list_threads(pid_t pid, struct pid_list *tids);

// Replaces `status`. False if the thread is gone.
bool status_read(pid_t pid, pid_t tid, struct buffer *status);
// What follows the key, up to the end of the file; or null.
const char *status_field(struct buffer *status, const char *key);
// The last number on the key's line.
long status_number(struct buffer *status, const char *key, long otherwise);
