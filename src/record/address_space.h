// What one process has mapped where, as of the record being read. Changes must be applied in
// order with the samples, so that an address is resolved against what was there at the time.
#pragma once

#include "record/catalog.h"
#include "unwind/unwind.h"

// The tag of a frame that is the profiler's own. Any other tag is a place in the catalog.
#define ADDRESS_SPACE_HIDDEN UINT32_MAX

struct mapped_code {
    uint64_t start, end, file_offset;
    uint32_t module; // CATALOG_NONE for generated code
};

struct address_space {
    struct catalog *catalog;
    pid_t pid;
    VECTOR(struct mapped_code) ranges; // sorted and disjoint
    struct unwind_cache cache;
    struct generated_code *generated; // the catalog's; null until the process has any
    // Whether to look in /proc for an address that no report has covered, and when next to.
    bool consults_proc;
    int64_t next_consultation_ns;
};

// It must stay where it is from here on.
void address_space_start(struct address_space *space, struct catalog *catalog, pid_t pid);
void address_space_destroy(struct address_space *space);

// Both replace whatever was there.
void address_space_put(struct address_space *space, struct mapped_code code);
struct mapped_code address_space_map(struct address_space *space, const struct code_range *range);
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);
// Adds what /proc shows in the gaps, unless the process has become another program.
void address_space_read_proc(struct address_space *space);

// `key` is the unwinder's: a return address, unless it is marked as exact.
uint32_t address_space_tag_of_key(struct address_space *space, uint64_t key);
// The tag of the instruction at `address`.
static inline uint32_t address_space_tag(struct address_space *space, uint64_t address)
{
    return address_space_tag_of_key(space, address | UNWIND_KEY_IS_EXACT);
}
const struct mapped_code *address_space_find(const struct address_space *space, uint64_t address);
