// Builds a pprof file, for a language runtime that takes its own samples.
//
// You say what is the same code, with identities: any numbers, one for each function and one for
// each location. Names are only labels, so two functions that share a name, or have none, stay
// two. Heap records are raw; the builder tags them with their size, and scales them once.
//
// A function that returns bool returns false on failure. The first failure is kept, every later
// call fails too, and nothing is written, so it is enough to check trueprof_profile_write.
// Strings are copied, and may be null. One thread at a time may use a builder.
//
// Compile with `pkg-config --cflags --libs trueprof-profile`.
#ifndef TRUEPROF_PROFILE_H
#define TRUEPROF_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct trueprof_profile;

enum {
    // Frees are not seen, so the file gets no inuse_objects or inuse_space.
    TRUEPROF_ALLOCATIONS_ONLY = 1
};

// These return null only if there is no memory; a null builder fails every call.
//
// CPU samples, each of which stands for `period_ns`.
struct trueprof_profile *trueprof_profile_create_cpu(int64_t period_ns);
// Blocks sampled at a mean distance of `interval_bytes`, so with probability
// 1 - exp(-size / interval_bytes). An interval of 1 means that every block was taken.
struct trueprof_profile *trueprof_profile_create_heap(uint64_t interval_bytes, unsigned flags);
// Blocks sampled with probability `rate`, whatever their size.
struct trueprof_profile *trueprof_profile_create_heap_at_rate(double rate, unsigned flags);
void trueprof_profile_destroy(struct trueprof_profile *profile);

// An identity that has been added already keeps its first description.
bool trueprof_profile_add_function(struct trueprof_profile *profile, uint64_t identity,
                                   const char *name, const char *linkage_name, const char *file,
                                   int64_t start_line);

struct trueprof_line {
    uint64_t function; // an identity that has been added
    int64_t line;      // 0 if unknown
};

// `lines` is the inline chain: innermost first, the physical function last. `address` is only
// shown, and may be 0.
bool trueprof_profile_add_location(struct trueprof_profile *profile, uint64_t identity,
                                   uint64_t address, const struct trueprof_line *lines,
                                   size_t line_count);
// So that a location need be looked up only once.
bool trueprof_profile_has_location(const struct trueprof_profile *profile, uint64_t identity);

struct trueprof_label {
    const char *key;
    const char *text; // null in a label that is a number
    int64_t number;
    const char *unit;
};

struct trueprof_stack {
    const uint64_t *locations; // identities that have been added, leaf first
    size_t depth;
    const struct trueprof_label *labels;
    size_t label_count;
};

bool trueprof_profile_add_cpu_samples(struct trueprof_profile *profile,
                                      const struct trueprof_stack *stack, uint64_t count);
// `allocated` sampled blocks of exactly `size_bytes` each, of which `live` have not been freed.
bool trueprof_profile_add_heap_samples(struct trueprof_profile *profile,
                                       const struct trueprof_stack *stack, uint64_t size_bytes,
                                       uint64_t allocated, uint64_t live);

// When the samples were taken; `start_ns` counts from 1970.
bool trueprof_profile_set_time(struct trueprof_profile *profile, int64_t start_ns,
                               int64_t duration_ns);
// Patterns that tell viewers which frames to cut from the leaf end, and which to keep even so.
bool trueprof_profile_set_frame_filters(struct trueprof_profile *profile, const char *drop_frames,
                                        const char *keep_frames);
bool trueprof_profile_add_comment(struct trueprof_profile *profile, const char *text);
// Says that sampling ended early, as when a buffer filled. Every trueprof report then warns.
bool trueprof_profile_note_overrun(struct trueprof_profile *profile);

// Writes gzipped protobuf beside `path`, and renames it into place. More may be added afterwards,
// and a failure to write is not kept.
bool trueprof_profile_write(struct trueprof_profile *profile, const char *path);
// Why the last call failed, or null. It holds until the next call.
const char *trueprof_profile_error(const struct trueprof_profile *profile);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
