// Two profiles made into one that shows their difference.
#pragma once

#include "base/error.h"
#include "profile/noise.h"

// The label that -diff_base puts on the base's samples, as pprof does.
#define COMPARE_BASE_LABEL "pprof::base"

// Both replace `*source`, and change `base`. With `normalizes`, the source is first scaled to
// the base's totals.
//
// With `keeps_base`, the base's samples are labelled and so cancel nothing.
MUST_CHECK struct error *compare_subtract(struct profile **source, struct profile *base,
                                          bool keeps_base, bool normalizes);

// Our own dumps say which process they are of. Returns false if either does not.
bool compare_processes(const struct profile *first, const struct profile *second, bool *is_same);

// A profile with every column twice: first the new values, then the old.
struct pairing {
    uint32_t column_count; // of each half
    int64_t periods[2];    // new, old
    bool shares_samples;   // the two are dumps of one process
};

MUST_CHECK struct error *compare_pair(struct profile **source, struct profile *base,
                                      struct pairing *pairing);

// Gives a paired profile a third set of columns: the changes. With `normalizes`, the new values
// count as scaled to the old totals.
void compare_add_changes(struct profile *paired, const struct pairing *pairing, bool normalizes);
// What a column's new values are multiplied by, to have the total of the old.
double compare_normalizing_scale(const struct profile *paired, const struct pairing *pairing,
                                 uint32_t column);

// The variance of each sample's change in one column of a paired profile, for the caller to free.
// `new_scale` is what the new values will be multiplied by.
MUST_CHECK struct error *compare_variances(const struct profile *paired,
                                           const struct pairing *pairing, uint32_t column,
                                           double new_scale, double **variances);
