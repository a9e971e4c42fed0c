// What went wrong, or might have, while one process was recorded.
//
// A record travels as one comment, `trueprof.health key=value ...`, so it survives any tool that
// keeps comments, and merging. An absent key is zero, and an unknown one is passed over.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

#define HEALTH_PREFIX "trueprof.health "
// A comment about a binary whose frames could not be named in full.
#define HEALTH_NAMES_PREFIX "trueprof.names "

// X(key, whether it is written even when zero, what it means)
#define HEALTH_NUMBERS(X)                                                                          \
    X(start_ns, true, NULL)                                                                        \
    X(samples, true, "were recorded")                                                              \
    X(lost_samples, true, "were dropped; their weight is under [lost]")                            \
    X(truncated_stacks, true, "did not reach their root")                                          \
    X(client_error, true,                                                                          \
      "0: none; 1: a wait for the buffer timed out; 2: a stack had no known bounds")               \
    X(lost_frees, false, "their blocks look in use")                                               \
    X(blocked_us, false, "the program waited for room in the buffer")                              \
    X(buffer_overran, false, "the buffer filled, and the wait for it timed out")                   \
    X(buffer_corrupted, false, "the program overwrote the buffer")                                 \
    X(disconnected, false, "it exited before the recording ended, which is no loss")               \
    X(from_startup, false, "it was recorded from its start")                                       \
    X(rejected_concurrent, false, "another recorder had it")                                       \
    X(hit_guardrail, false, "the collector passed a limit of its own, and stopped")                \
    X(folded_buckets, false, "(stack, size) pairs lost their size tag")                            \
    X(named_heaps, false, "heaps besides malloc's")                                                \
    X(unfollowed_children, false, "programs or children never reached the collector")              \
    X(outliving_processes, false, "were still running when the first one exited")                  \
    X(not_recorded, false, "it could not make a buffer")                                           \
    X(other_protocol, false, "it has another version's client linked in")                          \
    X(own_malloc, false, "it defines malloc itself")                                               \
    X(earlier_malloc, false, "an allocator was preloaded in front of ours")                        \
    X(deepbind_unseen, false, "RTLD_DEEPBIND libraries bypass the profiler")                       \
    X(peak_rss_bytes, false, "were resident at most")                                              \
    X(unseen_bytes, false, "of them are not explained by the heap")                                \
    X(requested_hz, false, "samples a second were asked for")                                      \
    X(achieved_hz, false, "were taken")                                                            \
    X(skid_corrected, false, "samples were moved to the instruction that took the time")           \
    X(corrected_without_flags, false, "afterwards, with no registers to go by")                    \
    X(uncorrected_samples, false, "could not be moved")                                            \
    X(misfit_stacks, false, "precise samples had another function's stack")                        \
    X(unsampled_ns, false, "of CPU time has no samples")                                           \
    X(unsampled_kernel_ns, false, "of kernel time could not be sampled")                           \
    X(unsampled_threads, false, "got no CPU timer")                                                \
    X(skipped_lines, false, "of the file were no stacks")                                          \
    X(first_skipped_line, false, "was the first of them")                                          \
    X(cut_short, false, "the trace ends before its last dump or packet does")                      \
    X(missing_chunks, false, "packets of the trace are missing, or depend on one that is")         \
    X(unreadable_samples, false, "have an undefined stack, or totals that fall")                   \
    X(unread_packets, false, "hold stack samples of a kind that trueprof does not read")           \
    X(throttled, false, "times, the kernel paused sampling")                                       \
    X(shrunk_ring_bytes, false, "is what the limit on locked memory left of each buffer")          \
    X(walked_stacks, false, "were followed by the program, and not copied")                        \
    X(stolen_ns, false, "were taken from the machine's CPUs by a hypervisor")                      \
    X(discounted_ns, false, "of the samples' weight was stolen time, and was taken off")           \
    X(incomplete_files, false, "lack their ending, or records that their header counts")

enum {
    HEALTH_TEXT_SIZE = 64
};

struct health {
    uint64_t pid;
    char process[HEALTH_TEXT_SIZE];
    char source[HEALTH_TEXT_SIZE];          // of CPU samples
    char other_allocator[HEALTH_TEXT_SIZE]; // a function that may explain `unseen_bytes`
#define HEALTH_FIELD(key, always, meaning) uint64_t key;
    HEALTH_NUMBERS(HEALTH_FIELD)
#undef HEALTH_FIELD
};

struct health_entry {
    const char *key;
    const char *meaning; // null for what only says which process it is
    const char *text;    // null in an entry that is a number
    uint64_t number;
    bool is_stated; // and not merely zero for being absent
};

// False past the last entry.
bool health_entry_at(const struct health *health, size_t index, struct health_entry *entry);

void health_add_to_profile(const struct health *health, struct profile *profile);
// False if the comment is not a health record.
bool health_parse(const char *comment, struct health *health);
// Whether an entry of `health` that is not zero means that figures are missing or wrong, and not
// merely coarser. Some are judged against `sum`, of all the profile's records.
bool health_is_loss(const char *key, const struct health *health, const struct health *sum);
// Starting and ending a process always leaves a little CPU time unsampled. More than this is
// notable.
uint64_t health_usual_gap_ns(const struct health *sum);
void health_add(struct health *sum, const struct health *health);
// Adds up the numbers of a profile's records, and returns how many there are.
size_t health_sum(const struct profile *profile, struct health *sum);
