// What keeps us out of a process, or would make it die of our visit.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

// Replaces a refusal of ptrace or of /proc/PID/mem by one that names the setting behind it.
RETURNS_ERROR struct error *obstacles_explain(pid_t pid, struct error *refusal);
// Whether ptrace may reach processes that are not our children; if not, why.
MUST_CHECK struct error *obstacles_check_policy(void);
// For a thread that is stopped: a shadow stack, or a seccomp filter that is fatal to our system
// calls.
MUST_CHECK struct error *obstacles_check_thread(pid_t pid, pid_t tid, bool trusts_filters);
