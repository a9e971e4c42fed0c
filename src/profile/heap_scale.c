#include "profile/heap_scale.h"

#include <math.h>

#include "profile/profile.h"

double heap_probability(double size_bytes, double interval_bytes)
{
    return interval_bytes <= 1 ? 1 : -expm1(-size_bytes / interval_bytes);
}

struct heap_estimate heap_scale(double samples, uint64_t size_bytes, double probability,
                                double dither)
{
    enum {
        LARGEST_DITHERED_SCALE = 100
    };
    if (samples == 0 || probability <= 0)
        return (struct heap_estimate){0, 0};
    double scale = 1 / probability, objects = samples * scale;
    double whole = floor(objects);
    // Not floor(objects + dither): that sum can round up when `objects` is whole.
    if (scale < LARGEST_DITHERED_SCALE && objects - whole + dither >= 1 && objects > whole)
        whole++;
    return (struct heap_estimate){value_from_double(whole),
                                  value_from_double(samples * (double)size_bytes * scale)};
}
