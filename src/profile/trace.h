// What a Perfetto trace holds of profiles: rows in time, with the shape of trace_processor's
// tables. Reports take a profile made from it, and SQL takes it whole.
//
// Rows refer to each other by index, and TRACE_NONE is SQL's null. Times are trace time.
#pragma once

#include "profile/health.h"

#define TRACE_NONE UINT32_MAX
#define TRACE_MALLOC_HEAP "libc.malloc"
#define TRACE_JAVA_HEAP "com.android.art" // whose frees are not seen
// The mapping of frames that have no address. Their `rel_pc` only tells them apart.
#define TRACE_NO_ADDRESS "/[no address]"

struct trace_process {
    uint32_t pid, parent, uid;
    string_id name, command_line;
    struct health health; // as far as the trace's own fields tell it
    bool is_profiled;
};

struct trace_thread {
    uint32_t tid, process;
    string_id name;
};

struct trace_mapping {
    uint64_t exact_offset, start_offset, start, end, load_bias;
    string_id name, build_id; // in hexadecimal
};

struct trace_frame {
    uint64_t rel_pc;
    string_id name, kind, original_name; // the last from before obfuscation
    uint32_t mapping;
    uint32_t first_symbol, symbol_count; // innermost first
};

struct trace_symbol {
    string_id name, file;
    uint32_t line, first_of_set;
};

struct trace_callsite {
    uint32_t parent, frame, depth;
};

// One heap of one process at one time.
struct trace_dump {
    int64_t time, start_time;
    uint64_t interval;
    uint32_t process;
    string_id heap;
    bool is_at_max;
};

struct trace_allocation {
    int64_t count, size;
    uint32_t dump, callsite;
};

struct trace_session {
    string_id timebase;
    uint64_t frequency, period;
    bool is_cpu_time;
};

struct trace_sample {
    int64_t time;
    uint64_t count_since_last; // of the timebase
    uint32_t thread, cpu, callsite, session, ordinal;
    uint8_t mode, unwind_error, clock;
    bool was_lost, is_out_of_scope;
};

struct trace_track {
    string_id name;
    uint32_t session, cpu, position; // 0 is the timebase's
};

struct trace_counter {
    uint64_t value;
    uint32_t sample_ordinal, track;
    int64_t time;
};

// X(name, severity, whether it has an index, description)
#define TRACE_STATS(X)                                                                             \
    X(heapprofd_buffer_corrupted, "error", true, "The process overwrote its buffer.")              \
    X(heapprofd_buffer_overran, "data_loss", true, "The buffer filled.")                           \
    X(heapprofd_client_error, "error", true, "1: a wait timed out; 2: unknown stack bounds.")      \
    X(heapprofd_client_disconnected, "info", true, "The process left before the end.")             \
    X(heapprofd_hit_guardrail, "error", true, "The recorder passed a limit of its own.")           \
    X(heapprofd_rejected_concurrent, "error", true, "Another recorder had the process.")           \
    X(heapprofd_malformed_packet, "error", true, "A running total fell. Indexed by upid.")         \
    X(heapprofd_missing_packet, "error", false, "A chunk of a dump is missing.")                   \
    X(heapprofd_non_finalized_profile, "error", false, "A dump has no end, and was left out.")     \
    X(heapprofd_sampling_interval_adjusted, "info", true, "Bytes added to the interval.")          \
    X(heapprofd_unwind_time_us, "info", true, "Time spent unwinding.")                             \
    X(heapprofd_unwind_samples, "info", true, "Samples unwound.")                                  \
    X(heapprofd_client_spinlock_blocked, "info", true, "Microseconds waited for a lock.")          \
    X(heapprofd_last_profile_timestamp, "info", true, "The time of the last dump's packet.")       \
    X(perf_cpu_lost_records, "data_loss", true, "Records that the kernel dropped, by CPU.")        \
    X(perf_samples_skipped, "error", false, "Samples that could not be read or unwound.")          \
    X(perf_samples_skipped_dataloss, "data_loss", false, "Samples that met a full queue.")         \
    X(perf_guardrail_stop_ts, "data_loss", true, "When a limit stopped a session.")                \
    X(stackprofile_invalid_string_id, "error", false, "A string was never defined.")               \
    X(stackprofile_invalid_mapping_id, "error", false, "A mapping was never defined.")             \
    X(stackprofile_invalid_frame_id, "error", false, "A frame was never defined.")                 \
    X(stackprofile_invalid_callstack_id, "error", false, "A stack was never defined.")             \
    X(stackprofile_empty_callstack, "error", false, "A stack has no frames.")                      \
    X(symbolization_tmp_build_id_not_found, "error", false,                                        \
      "A binary in /data/local/tmp has no build ID.")                                              \
    X(trueprof_packets_without_state, "data_loss", false, "They followed a dropped packet.")       \
    X(trueprof_trace_cut_short, "data_loss", false, "The file ends in the middle of a packet.")

enum trace_stat_kind {
#define TRACE_STAT_KIND(name, severity, is_indexed, description) STAT_##name,
    TRACE_STATS(TRACE_STAT_KIND)
#undef TRACE_STAT_KIND
};

struct trace_stat {
    uint32_t kind, index;
    int64_t value;
};

// What trueprof notes beside each profile that it puts in a trace, for want of fields.
struct trace_window {
    struct profile *header; // no samples
    VECTOR(bool) is_noted;  // for each column: its values are in `extras`, not in the tables
    int64_t start_time, time;
    size_t first_sample;
    bool is_of_cpu;
};

struct trace_extra {
    int64_t value;
    uint32_t window, column, process, callsite;
    string_id heap;
};

struct trace {
    struct interner strings;
    VECTOR(struct trace_process) processes; // the first has pid 0
    VECTOR(struct trace_thread) threads;
    VECTOR(struct trace_mapping) mappings;
    VECTOR(struct trace_frame) frames;
    VECTOR(struct trace_symbol) symbols;
    VECTOR(struct trace_callsite) callsites;
    VECTOR(struct trace_dump) dumps;
    VECTOR(struct trace_allocation) allocations; // changes since the dump before
    VECTOR(struct trace_allocation) peaks;       // whole values, of dumps at the maximum
    VECTOR(struct trace_session) sessions;
    VECTOR(struct trace_sample) samples;
    VECTOR(struct trace_track) tracks;
    VECTOR(struct trace_counter) counters;
    VECTOR(struct trace_stat) stats;
    VECTOR(struct trace_window) windows;
    VECTOR(struct trace_extra) extras;
    VECTOR(struct function) functions; // linkage names and start lines, by name and file
    struct health damage;              // to the file itself
    int64_t realtime_offset;           // added to trace time; 0 if it is unknown
    size_t other_packets;
};

struct trace *trace_create(void);
void trace_destroy(struct trace *trace);
void trace_cleanup(struct trace **trace);
void trace_window_destroy(struct trace_window *window);

static inline const char *trace_text(const struct trace *trace, string_id id)
{
    return interner_get(&trace->strings, id);
}
