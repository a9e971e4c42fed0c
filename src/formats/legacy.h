// The formats that came before pprof's protobuf, in which a stack is a list of addresses.
#pragma once

#include "base/map.h"
#include "formats/text_lines.h"
#include "profile/profile.h"

#define LEGACY_OVERFLOW_CAUSE "a value times the period is more than 63 bits can hold"

// Each fills an empty profile, from lines of which none has been taken.
typedef struct error *text_reader(struct text_lines *lines, struct profile *profile);

text_reader legacy_heap_read;
text_reader legacy_jemalloc_read;
text_reader legacy_contention_read;
text_reader legacy_thread_read;
text_reader legacy_count_read;
text_reader legacy_java_read;

bool legacy_cpu_detect(const void *data, size_t size);
MUST_CHECK struct error *legacy_cpu_read(const void *data, size_t size, struct profile *profile);

// What the readers share. Zero it and set `profile`.
struct legacy {
    struct profile *profile;
    struct map location_by_address;
};

void legacy_destroy(struct legacy *legacy);
void legacy_push_address(struct legacy *legacy, uint64_t address);
// Adds a sample whose stack is the rest of the line last taken. Each address is lowered into its
// call, the first only with `lowers_leaf`.
MUST_CHECK struct error *legacy_add_sample(struct legacy *legacy, const struct text_lines *lines,
                                           const char *addresses, bool lowers_callers,
                                           bool lowers_leaf);
int64_t *legacy_newest_values(const struct legacy *legacy);
// Takes out the leaf's caller, of a stack that has one.
void legacy_drop_second_frame(struct profile *profile, struct sample *sample);
// For a file that ends between two records, or whose writer left some out.
void legacy_note_incomplete(struct profile *profile);
void legacy_set_period(struct profile *profile, const char *type, const char *unit, int64_t period);
// An unwinder that starts in a signal handler may report the leaf twice.
void legacy_drop_repeated_leaves(struct profile *profile);
// Estimates the whole from `*count` sampled blocks of `*bytes` in all.
void legacy_unsample(int64_t *count, int64_t *bytes, int64_t period);

// Each sets the frames that pprof drops from a legacy profile of its kind.
void legacy_drop_allocator_frames(struct profile *profile);
void legacy_drop_lock_frames(struct profile *profile);
void legacy_drop_profiler_frames(struct profile *profile);

bool legacy_starts_mappings(const char *line);
// Reads the mappings in the remaining lines, and puts every location in one. With
// `needs_heading`, lines before the section's heading are passed over.
void legacy_read_mappings(struct text_lines *lines, bool needs_heading, struct profile *profile);
// Reads the lines that name a Java profile's addresses, and clears those.
MUST_CHECK struct error *legacy_java_read_names(struct text_lines *lines, struct legacy *legacy);
