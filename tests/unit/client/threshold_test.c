#include "client/threshold.h"

#include "base/hash.h"
#include "support/unit.h"

UNIT_TEST(the_logarithm_agrees_with_libm)
{
    uint64_t random = 7;
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = random_next(&random) >> (i % 64) | 1;
        assert_close(ldexp((double)threshold_minus_log(bits), -THRESHOLD_FRACTION_BITS),
                     (double)-logl(ldexpl((long double)bits, -64)), 1e-13);
    }
}

UNIT_TEST(a_block_is_sampled_with_the_stated_probability)
{
    // A mean this small shows an error of one byte in the rounding.
    enum {
        DRAWS = 1000000,
        MEAN = 16
    };
    static const uint64_t sizes[] = {0, 1, 8, 16, 100};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint64_t random = i, hits = 0;
        for (int draw = 0; draw < DRAWS; draw++)
            hits += threshold_draw(&random, MEAN) <= sizes[i];
        double p = 1 - exp(-(double)sizes[i] / MEAN);
        assert_close((double)hits / DRAWS, p, 5 * sqrt(p * (1 - p) / DRAWS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_logarithm_agrees_with_libm),
        cmocka_unit_test(a_block_is_sampled_with_the_stated_probability),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
