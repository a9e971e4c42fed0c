// What /proc says about a process. Any of it may be gone, so nothing here is an error.
#pragma once

#include "base/status.h"
#include "record/catalog.h"

// Calls `visit` with each executable mapping, in address order. False if there was none.
bool proc_each_code_range(pid_t pid, void (*visit)(const struct code_range *range, void *context),
                          void *context);

struct thread_name {
    char text[16];
};

// Empty if the thread is gone.
struct thread_name proc_thread_name(pid_t pid, pid_t tid);
// The caller frees both. The first is null if it cannot be read.
char *proc_executable(pid_t pid);
// `path` without the kernel's mark for a deleted file.
char *proc_living_path(const char *path);

bool proc_read_memory(pid_t pid, uint64_t address, void *data, size_t size);

// Appends the processes, other than ours, whose executable or whose own name is `name`.
void proc_find_named(const char *name, struct pid_list *pids);

struct proc_identity {
    pid_t own_pid;    // in its own namespace
    uid_t user;       // that owns what it creates
    int64_t start_ns; // on the real-time clock; 0 if it is gone
};

// A process that is gone is taken to have been like ours.
struct proc_identity proc_identity_of(pid_t pid);

struct resident_memory {
    uint64_t private_bytes; // neither file nor shared memory, and so not our ring
    uint64_t total_bytes;   // with files, but still without shared memory
};

bool proc_resident_memory(pid_t pid, struct resident_memory *memory);
