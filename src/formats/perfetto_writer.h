// What the parts of the trace writer share.
#pragma once

#include "base/map.h"
#include "base/wire_write.h"
#include "formats/perfetto.h"
#include "formats/perfetto_schema.h"

enum {
    CHUNK_BYTES = 400000 // as heapprofd's; a packet should stay under 512 KB
};

struct written_totals {
    uint32_t pid, callstack;
    int64_t allocated, freed, allocations, frees;
};

// What refers to a stack, or holds a frame's lines. Only trueprof reads notes.
enum carrier {
    NOT_CARRIED,
    IN_NOTE,
    IN_PACKET
};

// An address in a module, with the lines that every frame there has.
struct out_place {
    uint64_t rel_pc;
    uint32_t module, line_set;
    enum carrier due; // at the end of this window
    bool is_written;
};

// Each heap has one, since trace_processor keeps totals without the heap's name. Entries are
// interned by content, so they last from one profile to the next.
struct out_sequence {
    uint32_t id;
    char *heap; // empty for CPU samples
    struct interner strings[3], mappings, frames, callstacks, totals_keys;
    VECTOR(struct written_totals) totals;
    VECTOR(uint32_t) place_by_frame;
    struct map used_callstacks, used_frames;          // in packets, by pid and iid
    struct map frame_by_location, callstack_by_slice; // of the profile being written
    struct buffer interned;                           // not yet in a packet
    uint64_t next_index, next_note, timebase_count;
    bool has_begun;
};

struct perfetto_writer {
    bool uses_own_clocks;
    int64_t origin_ns; // the real time at which trace time is 0
    int64_t start_time, time, last_time;
    uint32_t window;
    VECTOR(struct out_sequence *) sequences;
    struct interner modules, place_keys, line_sets, declared, declarations;
    VECTOR(struct out_place) places;
    VECTOR(uint32_t) due_places, declaration_by_name;
    struct buffer functions; // notes that are not yet in a packet
    const struct profile *profile;
    struct buffer *out;
};

// Unlike wire_put_number, it writes a zero.
static inline void put_present(struct buffer *out, uint32_t field, uint64_t value)
{
    wire_put_varint(out, field << 3);
    wire_put_varint(out, value);
}

static inline void put_text(struct buffer *out, uint32_t field, const char *text)
{
    wire_put_bytes(out, field, text, strlen(text));
}

// perfetto_stacks_write.c
struct out_sequence *writer_sequence(struct perfetto_writer *writer, const char *heap);
// Opens a packet; wire_end closes it.
size_t writer_begin_packet(struct perfetto_writer *writer, struct out_sequence *sequence,
                           int64_t time);
// The iid of the sample's stack, or 0 if it is empty. Call writer_flush before a packet uses it.
uint32_t writer_callstack(struct perfetto_writer *writer, struct out_sequence *sequence,
                          const struct sample *sample);
void writer_flush(struct perfetto_writer *writer, struct out_sequence *sequence);
// Writes `note` if it is a chunk long, or with `is_last` of any length, and empties it.
void writer_note(struct perfetto_writer *writer, struct out_sequence *sequence, struct buffer *note,
                 bool is_last);
// Those of the profile that has been written.
void writer_forget_indexes(struct perfetto_writer *writer);
void writer_destroy_stacks(struct perfetto_writer *writer);

// perfetto_symbols_write.c
// Appends a location's lines, and returns the name of its outermost function.
const char *writer_append_lines(struct perfetto_writer *writer, const struct location *location,
                                struct buffer *out);
// PROFILE_NONE if the place has other lines already, since they would apply to every frame there.
uint32_t writer_claim_place(struct perfetto_writer *writer, uint32_t module, uint64_t rel_pc,
                            uint32_t line_set);
// Call for each stack that a sample or a note refers to.
void writer_use_callstack(struct perfetto_writer *writer, struct out_sequence *sequence,
                          uint32_t pid, uint32_t callstack, enum carrier carrier);
// Writes the lines that this window's uses have made due.
void writer_write_symbols(struct perfetto_writer *writer, struct out_sequence *sequence);

// Which of a profile's columns the trace's own fields hold. PROFILE_NONE where there is none.
struct roles {
    uint32_t allocated, allocations, in_use, blocks; // of a heap
    uint32_t samples, weight;                        // of CPU samples
    bool is_at_max;
    const char *heap; // of samples that name none
    const bool *is_noted;
};

// 0 if the sample has no such label.
int64_t writer_number_label(const struct profile *profile, const struct sample *sample,
                            const char *key);
const char *writer_text_label(const struct profile *profile, const struct sample *sample,
                              const char *key);
// Adds to a note the `values` of the columns that are noted, or with null of all.
void writer_note_values(struct perfetto_writer *writer, struct out_sequence *sequence, uint32_t pid,
                        uint32_t callstack, const int64_t *values, const bool *is_noted,
                        struct buffer *note);

// The name of the sample's heap, or with null of the usual one, for the caller to free.
char *writer_heap_of(const struct perfetto_writer *writer, const struct roles *roles,
                     const struct sample *sample);
void writer_add_heaps(struct perfetto_writer *writer, const struct roles *roles);
void writer_add_samples(struct perfetto_writer *writer, const struct roles *roles);
