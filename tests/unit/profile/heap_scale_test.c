#include "profile/heap_scale.h"
#include "support/unit.h"

static struct heap_estimate scale(double samples, uint64_t size, double interval, double dither)
{
    return heap_scale(samples, size, heap_probability((double)size, interval), dither);
}

UNIT_TEST(the_designs_two_examples_come_out_exactly)
{
    // 1 / (1 - exp(-128 / 524288)) = 4096.50002; rounding first would give 524288 bytes.
    assert_int_equal(scale(1, 128, 524288, 0.9).objects, 4096);
    assert_int_equal(scale(1, 128, 524288, 0.9).bytes, 524352);
    assert_int_equal(scale(1, 239, 524288, 0.9).objects, 2194);
    assert_int_equal(scale(1, 239, 524288, 0.9).bytes, 524407);
}

UNIT_TEST(small_counts_are_dithered_to_their_expectation)
{
    // 1 / (1 - 1/e) = 1.58198, of which truncation would keep 1.
    double sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += (double)scale(1, 524288, 524288, (i + 0.5) / 1000).objects;
    assert_close(sum / 1000, 1.58198, 0.001);
}

UNIT_TEST(interval_1_scales_nothing)
{
    assert_int_equal(scale(7, 1, 1, 0.999999).objects, 7);
    assert_int_equal(scale(7, 1, 1, 0.999999).bytes, 7);
    assert_int_equal(scale(7, 0, 1, 0.5).objects, 7);
    assert_int_equal(scale(1, 0, 4096, 0.5).objects, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_designs_two_examples_come_out_exactly),
        cmocka_unit_test(small_counts_are_dithered_to_their_expectation),
        cmocka_unit_test(interval_1_scales_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
