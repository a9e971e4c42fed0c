#include "client/address_set.h"

#include "support/unit.h"

// Distinct addresses that all share one counter.
static uintptr_t colliding(uintptr_t index)
{
    return (index << (ADDRESS_FILTER_BITS + 4) | index << 4) ^ 0x5550;
}

UNIT_TEST(the_filter_never_gives_a_wrong_no)
{
    enum {
        MORE_THAN_A_COUNTER_HOLDS = 1000
    };
    for (uintptr_t i = 0; i < MORE_THAN_A_COUNTER_HOLDS; i++) {
        assert_int_equal(address_filter_index(colliding(i)), address_filter_index(colliding(0)));
        assert_true(address_set_add(colliding(i), ADDRESS_SAMPLED));
    }
    for (uintptr_t i = 0; i < MORE_THAN_A_COUNTER_HOLDS; i++) {
        assert_true(address_set_may_hold((void *)colliding(i)));
        assert_int_equal(address_set_take(colliding(i)), ADDRESS_SAMPLED);
        assert_int_equal(address_set_take(colliding(i)), 0);
    }
}

UNIT_TEST(the_filter_says_no_again_once_a_block_is_gone)
{
    const uintptr_t address = 0x7f0000123450;
    address_set_add(address, ADDRESS_SAMPLED);
    address_set_add(address, ADDRESS_LINK_MAP);
    assert_int_equal(address_set_take(address), ADDRESS_SAMPLED | ADDRESS_LINK_MAP);
    assert_false(address_set_may_hold((void *)address));

    address_set_add(address, ADDRESS_SAMPLED);
    address_set_clear();
    assert_false(address_set_may_hold((void *)address));
    assert_int_equal(address_set_take(address), 0);
}

UNIT_TEST(neighbours_that_share_a_slot_stay_apart)
{
    enum {
        COUNT = 300000
    };
    const uintptr_t base = 0x7e0000000000;
    for (uintptr_t i = 0; i < COUNT; i += 3)
        address_set_add(base + 4 * i, i % 2 ? ADDRESS_SAMPLED : ADDRESS_LINK_MAP);
    for (uintptr_t i = 0; i < COUNT; i++)
        assert_int_equal(address_set_take(base + 4 * i),
                         i % 3 ? 0 : (i % 2 ? ADDRESS_SAMPLED : ADDRESS_LINK_MAP));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filter_never_gives_a_wrong_no),
        cmocka_unit_test(the_filter_says_no_again_once_a_block_is_gone),
        cmocka_unit_test(neighbours_that_share_a_slot_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
