// The collector's end of a ring. It trusts nothing that it reads.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "ring/records.h"
#include "ring/steps.h"

struct ring_reader {
    struct ring_header *header;
    struct ring_step *steps; // null if the client cannot walk
    struct ring_lane lanes[RING_LANES];
    uint64_t limit[RING_LANES]; // where this batch ends
    uint64_t released;          // of the main lane
    bool corrupted;             // once set, nothing more is read
    unsigned char *mirrors[RING_MIRRORS];
};

// A record still in shared memory: copy what you take from `data` before checking it.
struct ring_entry {
    const unsigned char *data; // starts with the record's header
    uint32_t size;
    uint16_t kind;
};

struct ring_stack_bytes {
    const unsigned char *data; // valid until the next record is taken
    uint64_t address, size;
    uint64_t unchanged; // bytes at the top that are as the last record through this mirror had them
    const unsigned char *alternate_data;
    uint64_t alternate_address, alternate_size;
};

// Maps a client's memfd, which the caller may then close.
MUST_CHECK struct error *ring_reader_open(struct ring_reader *reader, int fd, uint64_t capacity);
// Tells the client to stop, and unmaps.
void ring_reader_close(struct ring_reader *reader);

// Starts a batch of all that has been written so far, and returns its size in bytes.
uint64_t ring_reader_refresh(struct ring_reader *reader);
// Takes the batch's next record, and gives earlier ones back to the writer.
bool ring_reader_next(struct ring_reader *reader, struct ring_entry *entry);

// Finds the batch's next record of one kind in the main lane, without taking anything.
bool ring_reader_peek(const struct ring_reader *reader, enum ring_record_kind kind,
                      struct ring_entry *entry);

// Copies a record's fixed part. If the record is shorter, the ring is corrupted.
static inline bool ring_reader_copy(struct ring_reader *reader, const struct ring_entry *entry,
                                    void *fixed, size_t size)
{
    if (entry->size < size)
        reader->corrupted = true;
    else
        __builtin_memcpy(fixed, entry->data, size);
    return entry->size >= size;
}

// Rebuilds the stack whose variable part starts `offset` bytes into the record.
// It must be called for every record that has one, or the mirrors fall out of step.
bool ring_reader_stack(struct ring_reader *reader, const struct ring_entry *entry, size_t offset,
                       const struct ring_stack *stack, struct ring_stack_bytes *bytes);
