// What the parts of the trace reader share.
#pragma once

#include "base/map.h"
#include "base/wire_read.h"
#include "formats/perfetto_schema.h"
#include "formats/perfetto_skip.h"
#include "profile/trace.h"

enum table {
    TABLE_NAMES,
    TABLE_BUILD_IDS,
    TABLE_PATHS,
    TABLE_SOURCES,
    TABLE_MAPPINGS,
    TABLE_FRAMES,
    TABLE_CALLSTACKS,
    TABLE_COUNT
};

// Interned entries, kept as they came until a sample uses them.
struct tables {
    struct map entry_by_iid[TABLE_COUNT];
    struct interner entries;
    struct map resolved; // by process and entry: a frame's row, or a stack's callsite
};

struct totals {
    uint64_t allocated, freed, allocations, frees;
};

struct pending_totals {
    uint64_t callstack;
    struct totals totals;
    uint64_t stated_count; // at the maximum, where trace_processor may take none
    uint32_t dump;
    bool is_at_max;
};

struct sequence {
    uint32_t generation; // distinct for each sequence, and each time that its state is cleared
    bool is_valid;
    uint8_t default_clock;
    struct tables tables, old_tables;            // the latter from inside Android 10's heap packets
    VECTOR(uint64_t) old_frames, old_callstacks; // their iids, in order
    uint64_t next_index;
    VECTOR(struct trace_dump) dumps; // not yet ended
    VECTOR(struct pending_totals) totals;
    struct trace_session sampling;
    VECTOR(string_id) followers;
    uint32_t session;
};

struct snapshot {
    int64_t times[TRACE_CLOCK_COUNT];
    uint32_t clocks; // a bit for each that was read
};

struct moment {
    int64_t time;
    uint8_t clock; // 0 is trace time
};

struct perfetto_reader {
    struct trace *trace;
    struct passages passages;
    struct error *error; // beside the wire's
    struct map sequence_by_id, process_by_pid, thread_by_tid, stat_by_key, callsite_by_key;
    struct map renames; // by package and obfuscated name
    struct interner mapping_keys, frame_keys, totals_keys, track_keys, symbol_keys;
    VECTOR(struct sequence *) sequences;
    VECTOR(struct totals) last_totals; // by `totals_keys`
    VECTOR(uint64_t) last_counts;      // by track
    VECTOR(struct trace_frame) named;  // by `symbol_keys`: only their symbols
    VECTOR(struct snapshot) snapshots;
    uint8_t trace_clock;
    struct moment now; // of the packet being read
    uint32_t generations;
    size_t frames_resolved;
    // How long the tables were when a window of ours began, while it has not ended.
    struct {
        bool is_open;
        size_t dumps, allocations, peaks, counters, extras;
    } window;
};

// A message's last number in each low field, and its last bytes. Repeated fields take a loop.
struct fields {
    uint64_t numbers[20];
    struct wire_reader bytes[20];
    uint32_t present;
};

void fields_read(struct wire_reader message, struct fields *fields);

static inline bool fields_have(const struct fields *fields, unsigned number)
{
    return fields->present >> number & 1;
}

// perfetto_rows_read.c
string_id reader_text(struct perfetto_reader *reader, struct wire_reader bytes);
uint32_t reader_process(struct perfetto_reader *reader, uint64_t pid);
uint32_t reader_thread(struct perfetto_reader *reader, uint64_t tid, uint32_t process);
// The stat's value, to set or to add to. `index` is TRACE_NONE in one that has none.
int64_t *reader_stat(struct perfetto_reader *reader, enum trace_stat_kind kind, uint32_t index);
void reader_count(struct perfetto_reader *reader, enum trace_stat_kind kind, uint32_t index,
                  uint64_t amount);
void reader_take_process_tree(struct perfetto_reader *reader, struct wire_reader message);
void reader_take_snapshot(struct perfetto_reader *reader, struct wire_reader message);
// By the snapshots so far. A clock that none links to trace time is taken as it is.
int64_t reader_trace_time(const struct perfetto_reader *reader, struct moment moment);

// perfetto_stacks_read.c
// Returns the entry's iid.
uint64_t tables_add(struct tables *tables, enum table table, struct wire_reader entry);
void tables_destroy(struct tables *tables);
void reader_take_interned(struct perfetto_reader *reader, struct sequence *sequence,
                          struct wire_reader message);
// TRACE_NONE, and a stat, if the stack is empty or not wholly defined.
uint32_t reader_callsite(struct perfetto_reader *reader, struct sequence *sequence,
                         uint32_t process, uint64_t iid);
// All of Android 10's entries become rows, used or not.
void reader_resolve_old_tables(struct perfetto_reader *reader, struct sequence *sequence,
                               uint32_t process);
void reader_take_symbols(struct perfetto_reader *reader, struct wire_reader message);
void reader_apply_symbols(struct perfetto_reader *reader);

// perfetto_renames_read.c
void reader_take_renames(struct perfetto_reader *reader, struct wire_reader message);
void reader_apply_renames(struct perfetto_reader *reader);

// perfetto_heap_read.c
void reader_take_heap(struct perfetto_reader *reader, struct sequence *sequence,
                      struct wire_reader message);
void reader_drop_unended_dump(struct perfetto_reader *reader, struct sequence *sequence);

// perfetto_samples_read.c
void reader_take_sampling(struct perfetto_reader *reader, struct sequence *sequence,
                          struct wire_reader message);
void reader_take_sample(struct perfetto_reader *reader, struct sequence *sequence,
                        struct wire_reader message);

// perfetto_notes_read.c
void reader_take_note(struct perfetto_reader *reader, struct sequence *sequence,
                      struct wire_reader message);
void reader_drop_unended_window(struct perfetto_reader *reader);
