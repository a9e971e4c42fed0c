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

// X(key, whether it is written even when zero)
#define HEALTH_NUMBERS(X)                                                                          \
    X(start_ns, true)                                                                              \
    X(samples, true)                                                                               \
    X(lost_samples, true)                                                                          \
    X(truncated_stacks, true)                                                                      \
    X(client_error, true)                                                                          \
    X(lost_frees, false)                                                                           \
    X(blocked_us, false)                                                                           \
    X(buffer_overran, false)                                                                       \
    X(buffer_corrupted, false)                                                                     \
    X(disconnected, false)                                                                         \
    X(from_startup, false)                                                                         \
    X(folded_buckets, false)                                                                       \
    X(unfollowed_children, false)                                                                  \
    X(not_recorded, false)                                                                         \
    X(own_malloc, false)                                                                           \
    X(earlier_malloc, false)                                                                       \
    X(deepbind_unseen, false)                                                                      \
    X(peak_rss_bytes, false)                                                                       \
    X(unseen_bytes, false)                                                                         \
    X(requested_hz, false)                                                                         \
    X(achieved_hz, false)                                                                          \
    X(skid_corrected, false)                                                                       \
    X(corrected_without_flags, false)                                                              \
    X(uncorrected_samples, false)                                                                  \
    X(misfit_stacks, false)                                                                        \
    X(unsampled_ns, false)                                                                         \
    X(unsampled_kernel_ns, false)                                                                  \
    X(unsampled_threads, false)                                                                    \
    X(skipped_lines, false)                                                                        \
    X(first_skipped_line, false)                                                                   \
    X(throttled, false)                                                                            \
    X(shrunk_ring_bytes, false)

enum {
    HEALTH_TEXT_SIZE = 64
};

struct health {
    uint64_t pid;
    char process[HEALTH_TEXT_SIZE];
    char source[HEALTH_TEXT_SIZE];          // of CPU samples
    char other_allocator[HEALTH_TEXT_SIZE]; // a function that may explain `unseen_bytes`
#define HEALTH_FIELD(key, always) uint64_t key;
    HEALTH_NUMBERS(HEALTH_FIELD)
#undef HEALTH_FIELD
};

void health_add_to_profile(const struct health *health, struct profile *profile);
// False if the comment is not a health record.
bool health_parse(const char *comment, struct health *health);
// Adds up the numbers of a profile's records, and returns how many there are.
size_t health_sum(const struct profile *profile, struct health *sum);
