// What changed between two profiles, and which changes are more than sampling noise.
#pragma once

#include "profile/compare.h"
#include "report/view.h"

struct diff_options {
    struct pairing pairing;
    bool normalizes;   // the new profile is scaled to the old one's total
    double fail_above; // a share of a row's own old figure; negative for no gate
};

// `view` is of a paired profile. `*regressions` counts the rows that fail the gate.
MUST_CHECK struct error *report_diff(struct view *view, const struct diff_options *options,
                                     struct buffer *out, size_t *regressions);
