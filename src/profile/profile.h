// The one in-memory model: what every reader and recorder makes, and every writer and report
// takes. It has the shape of pprof's, with indexes in place of ids.
//
// Stacks, lines and labels sit in pools, and their owners hold slices. Two samples may share a
// slice, so change one by pointing it at a new slice, never by writing to the pool.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/interner.h"
#include "base/vector.h"

#define PROFILE_NONE UINT32_MAX

// An index into the profile's strings. Equal strings have equal ids, and 0 is the empty one.
typedef uint32_t string_id;

struct value_type {
    string_id type, unit;
};

struct mapping {
    uint64_t start, limit, file_offset;
    string_id file, build_id;
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
    uint64_t id; // as in the file that it was read from; 0 means its index plus one
};

struct function {
    string_id name, system_name, file;
    int64_t start_line;
};

struct line {
    uint32_t function;
    int64_t number, column;
};

struct location {
    uint64_t address;
    uint32_t mapping;                // or PROFILE_NONE
    uint32_t first_line, line_count; // innermost first; the last is the physical function
    bool is_folded;
    uint64_t id; // as for a mapping
};

struct label {
    string_id key;
    string_id text; // 0 in a numeric label
    string_id unit;
    int64_t number;
};

struct sample {
    uint32_t first_location, depth; // leaf first
    uint32_t first_label, label_count;
};

struct profile {
    struct interner strings;
    VECTOR(struct value_type) sample_types;
    VECTOR(struct sample) samples;
    VECTOR(int64_t) values; // for each sample, one for each type
    VECTOR(uint32_t) stacks;
    VECTOR(struct label) labels;
    VECTOR(struct location) locations;
    VECTOR(struct line) lines;
    VECTOR(struct function) functions;
    VECTOR(struct mapping) mappings; // the first is the main binary
    VECTOR(string_id) comments;
    struct value_type period_type;
    int64_t period, time_ns, duration_ns;
    string_id default_sample_type, drop_frames, keep_frames, doc_url;
};

struct profile *profile_create(void);
struct profile *profile_copy(const struct profile *profile);
// Its sample types, times, period and comments, and no samples or code.
struct profile *profile_copy_header(const struct profile *profile);
void profile_destroy(struct profile *profile);
#define AUTO_PROFILE __attribute__((cleanup(profile_cleanup)))
void profile_cleanup(struct profile **profile);

static inline string_id profile_intern(struct profile *profile, const char *text)
{
    return interner_add_string(&profile->strings, text);
}

// PROFILE_NONE if the profile has no such string.
static inline string_id profile_find_string(const struct profile *profile, const char *text)
{
    return interner_find(&profile->strings, text, strlen(text));
}

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return interner_get(&profile->strings, id);
}

static inline int64_t *profile_values(const struct profile *profile, const struct sample *sample)
{
    return profile->values.items +
           (size_t)(sample - profile->samples.items) * profile->sample_types.count;
}

static inline const uint32_t *profile_stack(const struct profile *profile,
                                            const struct sample *sample)
{
    return profile->stacks.items + sample->first_location;
}

static inline const struct label *profile_label_at(const struct profile *profile,
                                                   const struct sample *sample, uint32_t index)
{
    return &profile->labels.items[sample->first_label + index];
}

static inline const struct line *profile_line_at(const struct profile *profile,
                                                 const struct location *location, uint32_t index)
{
    return &profile->lines.items[location->first_line + index];
}

static inline const struct function *profile_function_of(const struct profile *profile,
                                                         const struct line *line)
{
    return &profile->functions.items[line->function];
}

// The file of a location's mapping, or the empty string.
static inline string_id profile_module_of(const struct profile *profile,
                                          const struct location *location)
{
    return location->mapping == PROFILE_NONE ? 0 : profile->mappings.items[location->mapping].file;
}

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}

// Sums wrap, as pprof's do, where signed overflow would be undefined.
static inline int64_t value_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t value_subtract(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t value_abs(int64_t value)
{
    return value < 0 ? (int64_t)(0 - (uint64_t)value) : value;
}

// A divisor of 0 means none.
static inline int64_t value_mean(int64_t sum, int64_t divisor)
{
    return divisor == 0 || (sum == INT64_MIN && divisor == -1) ? sum : sum / divisor;
}

// Truncates, and saturates where a conversion would be undefined.
int64_t value_from_double(double value);
// The same, but rounds half away from zero.
int64_t value_round(double value);

// All sample types must be added before the first sample.
void profile_add_sample_type(struct profile *profile, const char *type, const char *unit);
// PROFILE_NONE if no column has that name.
uint32_t profile_find_sample_type(const struct profile *profile, const char *type);
// The one that the profile names, or else its last. It must have one.
uint32_t profile_default_column(const struct profile *profile);
void profile_add_comment(struct profile *profile, const char *text);

// Adds a sample whose stack is what has been pushed to `stacks` since `first_location`.
// Its values are zero and it has no labels. The pointer holds until the next sample is added.
struct sample *profile_add_sample(struct profile *profile, size_t first_location);
// These label the newest sample.
void profile_add_label(struct profile *profile, struct label label);
void profile_add_text_label(struct profile *profile, const char *key, const char *text);
void profile_add_number_label(struct profile *profile, const char *key, int64_t number,
                              const char *unit);
// The sample's first label with that key, or null.
const struct label *profile_find_label(const struct profile *profile, const struct sample *sample,
                                       string_id key);

// A location with no address and one new function.
uint32_t profile_add_named_location(struct profile *profile, const char *name, const char *file);

// Keeps the samples for which `keep` returns true. It may change the sample that it is given.
void profile_keep_samples(struct profile *profile,
                          bool (*keep)(struct profile *profile, struct sample *sample,
                                       void *context),
                          void *context);
