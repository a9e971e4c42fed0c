// A queue of files on disk, oldest first, that outlasts its process and has a bounded size.
//
// It is not safe for threads: the caller holds a lock.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct spool_entry {
    int64_t time_ns; // its name
    size_t size;
};

// Set `lock` to -1, and zero the rest.
struct spool {
    char *folder;
    int lock;
    VECTOR(struct spool_entry) entries;
};

// Takes the first folder of STEM-1, STEM-2... that no other process has, and what was left in it.
MUST_CHECK struct error *spool_open(struct spool *spool, const char *stem);
// Adds an entry, or replaces the one of that time.
MUST_CHECK struct error *spool_put(struct spool *spool, int64_t time_ns, const void *data,
                                   size_t size);
MUST_CHECK struct error *spool_read_oldest(const struct spool *spool, struct buffer *out);
void spool_remove_oldest(struct spool *spool);
size_t spool_size(const struct spool *spool);
void spool_destroy(struct spool *spool);
