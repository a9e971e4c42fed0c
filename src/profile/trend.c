#include "profile/trend.h"

#include <math.h>

#include "profile/noise.h"

static double noise_between(const struct trend_point *before, const struct trend_point *now)
{
    double born = before->allocated < 0 ? now->live : now->allocated - before->allocated;
    return sqrt(
        noise_variance_of_change(now->live, before->live, born, now->variance + before->variance));
}

// Returns the slope of the least-squares line. `*error` is 0 if there are too few points to tell.
static double fit_line(const struct trend_point *points, const double *minutes, size_t count,
                       double *error)
{
    enum {
        FEWEST_FOR_SCATTER = 4
    };
    double mean_time = 0, mean_live = 0, times = 0, products = 0, lives = 0;
    for (size_t i = 0; i < count; i++) {
        mean_time += minutes[i] / (double)count;
        mean_live += points[i].live / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double time = minutes[i] - mean_time, live = points[i].live - mean_live;
        times += time * time;
        products += time * live;
        lives += live * live;
    }
    double scatter = fmax(lives - products * products / times, 0);
    *error = count < FEWEST_FOR_SCATTER ? 0 : sqrt(scatter / (double)(count - 2) / times);
    return products / times;
}

struct trend trend_find(const struct trend_point *points, const double *minutes, size_t count,
                        double threshold)
{
    size_t last = count - 1, middle = 0, rises = 0;
    double span = minutes[last] - minutes[0], slope_error;
    for (size_t i = 1; i < count; i++) {
        middle = i < last && minutes[i] - minutes[0] <= span / 2 ? i : middle;
        rises += points[i].live > points[i - 1].live;
    }
    middle += !middle && count > 2;
    double slope = fit_line(points, minutes, count, &slope_error),
           rise = points[last].live - points[0].live,
           noise = noise_between(&points[0], &points[last]),
           late_rise = points[last].live - points[middle].live,
           late_share = (minutes[last] - minutes[middle]) / span;
    // Few points give a poor idea of the scatter; this is near enough to Student's quantile.
    double degrees = fmax((double)count - 2, 2),
           scatter_threshold = threshold * (1 + (threshold * threshold + 1) / (4 * degrees));
    return (struct trend){
        .per_minute = slope,
        .noise_per_minute = NOISE_Z_95 * fmax(noise / span, slope_error),
        .keeps_rising = rise > threshold * noise && rise > 0 &&
                        late_rise >= rise * late_share / 3 &&
                        late_rise > noise_between(&points[middle], &points[last]) &&
                        rises >= (count > 2 ? 2 : 1) && slope > scatter_threshold * slope_error,
    };
}
