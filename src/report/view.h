// A profile made ready for one report: one column, one total, one way to print a value.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"
#include "profile/units.h"
#include "report/options.h"

struct view {
    struct profile *profile;
    struct report_options options;
    uint32_t column;
    const char *sample_unit;
    int64_t total; // the sum of absolute values
};

// Applies the options to `profile`, which it changes and goes on borrowing.
MUST_CHECK struct error *view_prepare(struct view *view, struct profile *profile,
                                      const struct report_options *options);

static inline int64_t view_value(const struct view *view, const struct sample *sample)
{
    return profile_values(view->profile, sample)[view->column];
}

static inline const char *view_text(const struct view *view, string_id id)
{
    return profile_text(view->profile, id);
}

struct short_text view_format(const struct view *view, int64_t value);
// Replaces the unit "minimum" by one that suits a report whose smallest figure is `smallest`.
void view_choose_unit(struct view *view, int64_t smallest);

// The lines that say which profile this is.
void view_print_header(const struct view *view, struct buffer *out);
