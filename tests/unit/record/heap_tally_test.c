#include "record/heap_tally.h"
#include "support/unit.h"

enum {
    INTERVAL = 512 << 10
};

// The sum of the rows of one stack.
static struct heap_row total_of(const struct heap_tally *tally, uint32_t stack)
{
    struct heap_row sum = {0}, row;
    for (size_t cursor = 0; heap_tally_next_row(tally, 0, &cursor, &row);) {
        if (row.stack != stack)
            continue;
        sum.allocated.objects += row.allocated.objects;
        sum.allocated.bytes += row.allocated.bytes;
        sum.in_use.bytes += row.in_use.bytes;
        sum.peak.bytes += row.peak.bytes;
    }
    return sum;
}

UNIT_TEST(the_peak_is_what_was_live_when_the_heap_was_largest)
{
    AUTO(heap_tally_destroy) struct heap_tally tally = {.interval = 1, .max_buckets = 100};
    heap_tally_allocate(&tally, 0x10, 100, 1);
    heap_tally_allocate(&tally, 0x20, 50, 2); // 150: the peak
    heap_tally_free(&tally, 0x10);
    heap_tally_allocate(&tally, 0x30, 90, 2); // 140, though stack 2 is now at its largest
    heap_tally_free(&tally, 0x999);
    assert_int_equal(total_of(&tally, 1).peak.bytes, 100);
    assert_int_equal(total_of(&tally, 2).peak.bytes, 50);
    assert_int_equal(total_of(&tally, 2).in_use.bytes, 140);
}

UNIT_TEST(a_block_in_transit_is_not_confused_with_its_addresss_next_owner)
{
    AUTO(heap_tally_destroy) struct heap_tally tally = {.interval = 1, .max_buckets = 100};
    heap_tally_allocate(&tally, 0x10, 100, 1);
    heap_tally_move(&tally, 0x10, 0xf00);
    heap_tally_allocate(&tally, 0x10, 7, 2);
    heap_tally_free(&tally, 0xf00);
    assert_int_equal(total_of(&tally, 1).in_use.bytes, 0);
    assert_int_equal(total_of(&tally, 2).in_use.bytes, 7);
}

UNIT_TEST(folding_keeps_totals_and_bounds_the_buckets)
{
    AUTO(heap_tally_destroy) struct heap_tally tally = {.interval = 1, .max_buckets = 64};
    heap_tally_allocate(&tally, 0x8, UINT64_C(5) << 32, 2);
    for (uint64_t size = 1; size <= 10000; size++)
        heap_tally_allocate(&tally, 0x10, size, 1);
    assert_in_range(tally.buckets.count, 1, 64);
    assert_int_equal(total_of(&tally, 1).allocated.objects, 10000);
    assert_int_equal(total_of(&tally, 1).allocated.bytes, 10000 * 10001 / 2);
    assert_int_equal(total_of(&tally, 1).in_use.bytes, 10000);
    assert_int_equal(total_of(&tally, 2).peak.bytes, UINT64_C(5) << 32);
}

static void offer(struct heap_tally *tally, uint64_t *random, uint64_t address, uint64_t size,
                  uint32_t stack)
{
    heap_tally_free(tally, address);
    if (random_unit(random_next(random)) < 1 - exp(-(double)size / INTERVAL))
        heap_tally_allocate(tally, address, size, stack);
}

UNIT_TEST(a_steady_heaps_sampled_peak_is_unbiased)
{
    // 10 MiB in blocks of 64 KiB, under 10 GiB of churn. Its plain maximum reads about 18 MiB.
    enum {
        RUNS = 200,
        SIZE = 64 << 10,
        SLOTS = 160
    };
    double sum = 0;
    for (uint64_t run = 0; run < RUNS; run++) {
        AUTO(heap_tally_destroy) struct heap_tally tally = {INTERVAL, 100, .random = run};
        uint64_t random = ~run << 20;
        for (uint64_t i = 0; i < (uint64_t)SLOTS * 1024; i++)
            offer(&tally, &random, i % SLOTS, SIZE, 1);
        sum += (double)total_of(&tally, 1).peak.bytes;
    }
    assert_close(sum / RUNS / (10 << 20), 1, 0.06);
}

UNIT_TEST(one_huge_block_is_always_in_the_sampled_peak)
{
    for (uint64_t run = 0; run < 100; run++) {
        AUTO(heap_tally_destroy) struct heap_tally tally = {INTERVAL, 100, .random = run};
        heap_tally_allocate(&tally, 0x10, 200 << 20, 1);
        heap_tally_free(&tally, 0x10);
        assert_int_equal(total_of(&tally, 1).peak.bytes, 200 << 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_is_what_was_live_when_the_heap_was_largest),
        cmocka_unit_test(a_block_in_transit_is_not_confused_with_its_addresss_next_owner),
        cmocka_unit_test(folding_keeps_totals_and_bounds_the_buckets),
        cmocka_unit_test(a_steady_heaps_sampled_peak_is_unbiased),
        cmocka_unit_test(one_huge_block_is_always_in_the_sampled_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
