// A visit to a running process: borrows one of its threads, loads a library, and calls into it.
// The other threads run on, since they may hold locks that the calls need.
#pragma once

#include "binary/elf_file.h"
#include "inject/tracee.h"

struct visit {
    pid_t pid;
    const struct elf_file *libc; // the process's
    uint64_t libc_bias;
    // Whether the stopped thread holds no lock of the allocator's or the loader's.
    bool (*is_safe)(const struct tracee *thread, void *context);
    void *context;
    bool trusts_filters; // of seccomp

    struct tracee thread;
    bool has_thread;
    uint64_t mmap, syscall, dlopen, dlerror, errno_slot;
    uint64_t scratch; // our stack and arguments in the process
    uint64_t errno_address;
    int saved_errno;
};

// Zero it and set the first six fields. End the visit even after an error.
MUST_CHECK struct error *visit_begin(struct visit *visit);
void visit_end(struct visit *visit);

// Has the process dlopen `library`: by its path, or with `as_copy` from memory, which works
// whatever the process's user and mounts. Whether it did shows in its mappings.
MUST_CHECK struct error *visit_load(struct visit *visit, const struct elf_file *library,
                                    bool as_copy);
// Calls `function` with a copy of `data`, and copies that back.
MUST_CHECK struct error *visit_call(struct visit *visit, uint64_t function, void *data,
                                    size_t size);
// Moves one of the process's descriptors to us.
MUST_CHECK struct error *visit_take_descriptor(struct visit *visit, int theirs, int *ours);
