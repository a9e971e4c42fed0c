#include "profile/noise.h"

#include "profile/heap_scale.h"
#include "support/unit.h"

static double binomial_chance(int trials, int count, double p)
{
    return exp(lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1) +
               count * log(p) + (trials - count) * log1p(-p));
}

// Summed over every outcome, so there is no simulation error.
static double cpu_coverage(int total, double expected)
{
    const double period = 1e6;
    struct noise_model model = {.whole = {total * period, total * period * period},
                                .event_size = period};
    double covered = 0;
    for (int count = 0; count <= total; count++) {
        struct interval interval =
            noise_interval(&model, (int64_t)(count * period),
                           (struct noise){count * period, count * period * period});
        if ((double)interval.low <= expected * period && expected * period <= (double)interval.high)
            covered += binomial_chance(total, count, expected / total);
    }
    return covered;
}

static double heap_coverage(int blocks, double size)
{
    struct noise_model model = {.event_size = 524288};
    double p = heap_probability(size, 524288), covered = 0;
    for (int count = 0; count <= blocks && count < 3000; count++) {
        double value = count * size / p;
        struct interval interval = noise_interval(
            &model, (int64_t)value, (struct noise){value * (1 - p), value * (1 - p) * size / p});
        if ((double)interval.low <= blocks * size && blocks * size <= (double)interval.high)
            covered += binomial_chance(blocks, count, p);
    }
    return covered;
}

static void check(double coverage, double samples, bool may_be_wide)
{
    if (coverage < 0.93 || (samples > 50 && !may_be_wide && coverage > 0.97))
        fail_msg("%.4f is covered at %.2f samples", coverage, samples);
}

UNIT_TEST(cpu_intervals_cover_the_truth_at_every_count)
{
    static const int totals[] = {5, 200, 3000};
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        for (int step = 0; step < 120; step++) {
            double expected = 0.1 * pow(1.09, step);
            if (expected < totals[i])
                check(cpu_coverage(totals[i], expected), fmin(expected, totals[i] - expected),
                      false);
        }
    }
}

UNIT_TEST(heap_intervals_cover_the_truth_at_every_count_and_size)
{
    static const double sizes[] = {64, 32768, 262144, 524288, 2097152};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        double p = heap_probability(sizes[i], 524288);
        for (int step = 0; step < 70; step++) {
            int blocks = (int)ceil(0.2 * pow(1.13, step) / p);
            // Where blocks are nearly all taken, the few that are missed are what is counted.
            check(heap_coverage(blocks, sizes[i]), blocks * p, p > 0.9);
        }
    }
}

UNIT_TEST(the_threshold_is_the_normal_quantile_for_that_many_comparisons)
{
    assert_close(noise_threshold(1), 1.959964, 1e-5);
    assert_close(noise_threshold(50), 3.290527, 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_intervals_cover_the_truth_at_every_count),
        cmocka_unit_test(heap_intervals_cover_the_truth_at_every_count_and_size),
        cmocka_unit_test(the_threshold_is_the_normal_quantile_for_that_many_comparisons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
