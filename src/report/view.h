// A profile made ready for one report: one column, one total, one way to print a value.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/noise.h"
#include "profile/units.h"
#include "report/style.h"

// How a report gets at machine code.
struct code_finder {
    void *context;
    struct image *(*image_of)(void *context, const struct profile *profile, uint32_t mapping);
    // Appends the function and line of an address in that image, if they are known.
    void (*describe)(void *context, struct image *image, uint64_t address, struct buffer *out);
    // Whether the image's debug information puts any frame at that address in the file `path`.
    bool (*names_file)(void *context, struct image *image, uint64_t address, const char *path);
};

struct view {
    struct code_finder code; // the caller's to set, for disassembly
    struct profile *profile;
    struct report_options options;
    uint32_t column;
    const char *sample_unit;
    int64_t total;            // the sum of absolute values
    struct map unit_by_key;   // of numeric labels
    struct noise_model noise; // with --errors
    struct cut_names cut_names;
    bool hides_health; // its reader has been told in words what the records say
};

// The view must stay where it is. Applies the options to `profile`, which it changes and goes on
// borrowing. Destroy the view even after an error.
MUST_CHECK struct error *view_prepare(struct view *view, struct profile *profile,
                                      const struct report_options *options);

// The noise of any one column, or with a base of its changes, its new values multiplied by
// `new_scale`.
MUST_CHECK struct error *view_model_noise(const struct view *view, uint32_t column,
                                          double new_scale, struct noise_model *model);

// On a terminal, and without --full-names, shortens long names. Patterns no longer match them.
void view_shorten_names(const struct view *view);
void view_destroy(struct view *view);
// For a file that is written in place of a report: applies the options that only printing would.
void view_apply_to_profile(const struct view *view);

// What -mean divides by; otherwise 0.
static inline int64_t view_divisor(const struct view *view, const struct sample *sample)
{
    return view->options.mean ? profile_values(view->profile, sample)[0] : 0;
}

static inline int64_t view_value(const struct view *view, const struct sample *sample)
{
    return profile_values(view->profile, sample)[view->column];
}

// Zero without --errors.
static inline struct noise view_noise(const struct view *view, const struct sample *sample)
{
    return view->options.errors ? view->noise.samples[sample - view->profile->samples.items]
                                : (struct noise){0};
}

static inline const char *view_text(const struct view *view, string_id id)
{
    return profile_text(view->profile, id);
}

int64_t view_divide(const struct view *view, int64_t value);
struct short_text view_format_label(const struct view *view, const struct label *label,
                                    const char *to);
struct short_text view_format(const struct view *view, int64_t value);
// Replaces the unit "minimum" by one that suits a report whose smallest figure is `smallest`.
void view_choose_unit(struct view *view, int64_t smallest);

// The lines that say which profile this is.
void view_print_header(const struct view *view, struct buffer *out);

PRINTF_LIKE(2) void view_remark(const struct view *view, const char *format, ...);
