// The two files in which a JIT compiler says what it has generated: a perf map, which has a line
// for each function, and a jitdump, which has records with times. Both grow while they are read.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct jit_announcement {
    uint64_t start, size;
    const char *name; // null for code that has moved
    uint64_t moved_from;
    int64_t time_ns; // on the monotonic clock; 0 if the file does not say
};

// Zero it, and set the first two fields.
struct jit_file {
    int fd;
    bool is_dump;
    bool has_times;
    uint64_t offset;   // of what has not been read
    char last_read[8]; // to notice that a map has been written afresh
    size_t bad_lines;
    bool is_damaged; // nothing more is read
};

// Calls `take` with each whole entry that is new.
void jit_file_read(struct jit_file *file,
                   void (*take)(const struct jit_announcement *announcement, void *context),
                   void *context);
// Whether this is the name of a jitdump, which its writer maps so that profilers hear of it.
bool jit_file_is_dump(const char *path);
