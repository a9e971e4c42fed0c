// One thread of another process, stopped by ptrace, and made to call functions.
//
// Each call returns into a signal frame that restores everything, so the thread carries on as it
// was even if we die. Otherwise we restore it ourselves, which lets the kernel resume an
// interrupted system call as if nothing had happened.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#include "base/buffer.h"
#include "base/error.h"

struct tracee {
    pid_t pid, tid;
    int memory_fd;                     // the process's; borrowed
    uint64_t return_stub;              // code that makes the system call rt_sigreturn
    struct user_regs_struct registers; // as they are to be restored
    uint64_t signal_mask;
    struct buffer vector_state;
    bool has_called;
    bool is_astray; // a call has not returned, so no other may be made
};

// Zero it and set the first four fields. If `*is_stopped` is false and there is no error, the
// thread had a signal to take, or has exited.
MUST_CHECK struct error *tracee_stop(struct tracee *tracee, bool *is_stopped);
// Whether it was in a system call that no allocator or loader makes while it holds a lock.
bool tracee_is_between_jobs(const struct tracee *tracee);

struct tracee_call {
    uint64_t function, arguments[6];
    uint64_t stack; // its top; 0 for the thread's own
};

// `*system_result` is what the function's last system call returned.
MUST_CHECK struct error *tracee_call(struct tracee *tracee, const struct tracee_call *call,
                                     int64_t *system_result);
// Call it after any error too.
void tracee_release(struct tracee *tracee);

bool tracee_read(const struct tracee *tracee, uint64_t address, void *data, size_t size);
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *data, size_t size);

enum tracee_preference {
    TRACEE_IDLE, // it will not notice
    TRACEE_RUNNING,
    TRACEE_TIMED, // its system call's timeout will start again
    TRACEE_UNSUITABLE,
};

// How well a thread suits, given its line in /proc/PID/task/TID/syscall.
enum tracee_preference tracee_preference_of(const char *line);
