// How far a figure may be from the truth because it was sampled.
//
// A CPU figure of n samples is a binomial count. A heap figure is a sum of blocks, each taken
// with its own probability. Both become a count of equal, independent events, whose interval is
// the gamma one: right at a single sample, where "plus or minus twice the error" is not.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

// A comment that marks a profile whose period does not hold for all its samples.
#define NOISE_MIXED_PERIODS "#trueprof.mixed_periods"

// Marks a heap profile from a trace, which has no block sizes. Its bytes get the intervals that
// the smallest blocks would give, which are the widest.
#define NOISE_NO_SIZES "#trueprof.no_block_sizes"

// A label on the samples of a heap that has another interval than the profile's period.
#define NOISE_INTERVAL_LABEL "interval"

#define NOISE_Z_95 1.959964

// The comment of a heap profile whose blocks were each taken with this probability, whatever
// their size. Its period is 0. The caller frees the text.
char *noise_rate_comment(double rate);

// These add up over the samples behind a figure.
struct noise {
    double uncertain; // the part of the value that is extrapolated, and not simply seen
    double variance;
};

static inline void noise_add(struct noise *sum, struct noise more)
{
    sum->uncertain += more.uncertain;
    sum->variance += more.variance;
}

struct noise_model {
    struct noise *samples; // one for each of the profile's
    struct noise whole;    // of all of them, where the total is known and only shares are not
    double event_size;     // what one more sample would add to a figure that has none
    bool is_of_changes;    // figures are differences, and only their variances are known
};

// For the column `first_column + column`, whose companions (the count of samples) also start at
// `first_column`. The error says why the profile cannot yield sample counts.
MUST_CHECK struct error *noise_model_build(struct noise_model *model, const struct profile *profile,
                                           uint32_t column, uint32_t first_column, int64_t period);
void noise_model_destroy(struct noise_model *model);

struct interval {
    int64_t low, high;
};

// The 95% interval of a figure.
struct interval noise_interval(const struct noise_model *model, int64_t value, struct noise noise);
// Two dumps of one process differ only by the samples taken, and those freed, in between. `born` is
// what was allocated meanwhile, and `variances` the sum of the two figures' own.
double noise_variance_of_change(double live, double was_live, double born, double variances);
// How many standard errors a change must exceed for none of `comparisons` to do so by chance,
// in either direction, 95 times in 100.
double noise_threshold(size_t comparisons);
