// What every kind of recording keeps: processes, the code that they ran, and their stacks.
#pragma once

#include "profile/health.h"
#include "record/address_space.h"
#include "record/call_tree.h"

#define RECORDING_INVALID_BOUNDS "[invalid stack bounds]"

enum {
    PROCESS_PATHS = 17
};

// One program in one process: an exec starts another.
struct process {
    pid_t pid;
    struct health health;
    bool is_fork;        // a copy of its parent
    bool has_ended;      // nothing more will be recorded
    bool exited_early;   // before the first process did
    bool was_replaced;   // by an exec
    bool is_forgotten;   // it ended before the recording was restarted
    uint32_t executable; // in the catalog, or CATALOG_NONE
    struct address_space space;
    struct unwind_path paths[PROCESS_PATHS];
    void *tally; // belongs to the kind of recording
};

struct recording {
    struct catalog catalog;
    struct call_tree tree;
    VECTOR(struct process *) processes; // in order of arrival
    pid_t first_pid;
    int64_t start_ns, start_monotonic_ns, duration_ns;
    struct error *trouble; // the first that did not end the recording; for the caller to report
};

void recording_start(struct recording *recording);
// Starts the clock and every process's health afresh.
void recording_restart(struct recording *recording);
void recording_destroy(struct recording *recording);

struct process *recording_add_process(struct recording *recording, pid_t pid, const char *name);
// Releases what only a running process needs.
void recording_end_process(struct process *process);

// What the launched or attached process ended up running, past any wrapper script; or null.
struct process *recording_first_process(const struct recording *recording);

// The path to unwind into. It is faster if the samples of one thread share a `thread_hint`.
static inline struct unwind_path *recording_path(struct process *process, uint32_t thread_hint)
{
    return &process->paths[thread_hint % PROCESS_PATHS];
}

// Returns the node of a path that has just been walked, without our own frames and under a
// "[truncated]" frame if it is not whole, and counts the sample in the process's health.
// With `has_guessed_bounds`, that frame is RECORDING_INVALID_BOUNDS.
uint32_t recording_add_path(struct recording *recording, struct process *process,
                            struct unwind_path *path, bool has_guessed_bounds);
// Takes in what JIT compilers have announced. Names are the more exact the more often it is called.
void recording_read_generated_names(struct recording *recording);
// The same stack, with the functions that its generated code belonged to at that time.
uint32_t recording_settle_stack(struct recording *recording, uint32_t node, int64_t time_ns);
// The node of a stack whose only frame has this name.
uint32_t recording_named_stack(struct recording *recording, const char *name);
