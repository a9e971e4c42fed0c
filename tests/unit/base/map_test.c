#include "base/interner.h"
#include "base/map.h"
#include "support/unit.h"

UNIT_TEST(a_map_agrees_with_an_array_through_growth_and_removal)
{
    enum {
        KEYS = 3000
    };
    static uint32_t expected[KEYS];
    memset(expected, 0xff, sizeof expected);
    struct map map = {0};
    uint64_t random = 1;
    for (uint32_t step = 0; step < 200000; step++) {
        uint64_t bits = random_next(&random), index = bits % KEYS, key = index * 4096;
        bool adds = bits >> 63;
        assert_int_equal(adds ? map_put(&map, key, step) : map_remove(&map, key), expected[index]);
        expected[index] = adds ? step : MAP_NONE;
    }
    for (uint64_t index = 0; index < KEYS; index++)
        assert_int_equal(map_get(&map, index * 4096), expected[index]);
    map_destroy(&map);
}

UNIT_TEST(an_interner_gives_dense_ids_and_copies_that_stay_put)
{
    struct interner interner = {0};
    assert_int_equal(interner_add(&interner, "", 0), 0);
    assert_int_equal(interner_add(&interner, "a\0b", 3), 1);
    const char *copy = interner_get(&interner, 1);
    for (uint64_t i = 0; i < 10000; i++)
        assert_int_equal(interner_add(&interner, &i, sizeof i), i + 2);
    assert_ptr_equal(copy, interner_get(&interner, interner_add(&interner, "a\0b", 3)));
    assert_int_equal(interner_find(&interner, "a\0c", 3), INTERNER_NONE);
    interner_destroy(&interner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_growth_and_removal),
        cmocka_unit_test(an_interner_gives_dense_ids_and_copies_that_stay_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
