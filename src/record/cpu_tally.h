// CPU samples, from whichever source, corrected for skid and counted by stack and thread.
#pragma once

#include "record/export.h"

struct cpu_row {
    const struct process *process;
    uint32_t node, thread_name;
    uint64_t samples, weight;
};

struct timed_sample {
    const struct process *process;
    uint32_t node, thread_name, tid;
    uint64_t weight;
    int64_t time_ns;
};

// Zero it and set the first four fields.
struct cpu_tally {
    struct recording *recording;
    uint64_t hz;
    bool corrects_skid, keeps_times;
    VECTOR(struct timed_sample) timeline; // with `keeps_times`, what the rows have counted
    struct interner thread_names, row_keys;
    VECTOR(struct cpu_row) rows;
    // Samples that may be in generated code wait here, in a circle, for it to be announced.
    VECTOR(struct timed_sample) waiting;
    size_t oldest_waiting;
};

enum skid {
    SKID_ONE_INSTRUCTION, // a timer's
    SKID_NONE,            // the PMU marked it exact
    SKID_UNKNOWN,
};

struct cpu_sample {
    const struct machine_registers *registers; // null if it has no user-mode part
    uint64_t flags;
    struct machine_stack stack;
    bool has_guessed_bounds;
    const uint64_t *chain; // as frame_chain_splice takes it
    size_t chain_count;
    const uint32_t *kernel_places; // leaf first
    size_t kernel_count;
    enum skid skid;
    uint64_t exact_address; // with SKID_NONE; it may be older than the registers
    const char *thread_name;
    uint32_t thread_hint, tid;
    int64_t time_ns; // on the monotonic clock
    uint64_t weight;
};

// Unwinds a sample, which must be done while the process's mappings are those of its time.
struct timed_sample cpu_tally_locate(struct cpu_tally *tally, struct process *process,
                                     const struct cpu_sample *sample);
void cpu_tally_add(struct cpu_tally *tally, const struct timed_sample *sample);
// Adds time that no sample stands for, under a frame that says why.
void cpu_tally_add_missing(struct cpu_tally *tally, const struct process *process,
                           const char *frame, uint64_t weight);

struct cpu_totals {
    const char *source;
    double ns_per_weight;
    int64_t cpu_ns;           // all that the processes used, by the kernel's account; 0 if unknown
    int64_t hidden_kernel_ns; // how much of that may have been kernel time that we could not sample
};

void cpu_tally_export(struct cpu_tally *tally, const struct cpu_totals *totals,
                      struct recorded_profile *result);
// Forgets every sample, and returns what they weighed.
uint64_t cpu_tally_restart(struct cpu_tally *tally);
void cpu_tally_destroy(struct cpu_tally *tally);
