// Whether the live bytes of one site keep rising over a process's heap dumps.
//
// It must have risen by more than sampling explains, be rising still in the later half of the
// time, and have done so in more than one step. With enough dumps, the slope must also stand out
// from the scatter about it, which is all the noise that an exact recording has.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct trend_point {
    double live, variance; // bytes
    double allocated;      // so far; negative if the dump does not say
};

struct trend {
    double per_minute, noise_per_minute; // the second is half of a 95% interval
    bool keeps_rising;
};

// `minutes` rises, and there are at least two points. `threshold` is in standard errors.
struct trend trend_find(const struct trend_point *points, const double *minutes, size_t count,
                        double threshold);
