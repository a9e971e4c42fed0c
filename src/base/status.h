// The fields of /proc/PID/task/TID/status.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

// Replaces `status`. False if the thread is gone.
bool status_read(pid_t pid, pid_t tid, struct buffer *status);
// What follows the key, up to the end of the file; or null.
const char *status_field(struct buffer *status, const char *key);
// The last number on the key's line.
long status_number(struct buffer *status, const char *key, long otherwise);
