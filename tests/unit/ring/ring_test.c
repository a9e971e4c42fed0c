#include <fcntl.h>
#include <sys/mman.h>

#include "ring/reader.h"
#include "ring/writer.h"
#include "support/unit.h"

struct pair {
    struct ring_reader reader;
    struct ring_writer writer;
};

static void pair_open(struct pair *pair)
{
    AUTO_CLOSE int fd = memfd_create("ring", MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(fd, (off_t)ring_mapping_size(RING_MIN_CAPACITY)), 0);
    assert_error(ring_reader_open(&pair->reader, fd, RING_MIN_CAPACITY), "not sealed");
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
    assert_ok(ring_reader_open(&pair->reader, fd, RING_MIN_CAPACITY));
    ring_writer_start(&pair->writer, pair->reader.header, RING_MIN_CAPACITY);
}

static bool put(struct pair *pair, enum ring_lane_id lane, uint64_t number, size_t size)
{
    struct ring_free *record = ring_reserve(&pair->writer, lane, size);
    if (!record)
        return false;
    memset(record, (int)number, size);
    record->address = number;
    ring_commit(&pair->writer, lane, RING_FREE, size);
    return true;
}

// Checks that the records count up from `*next`.
static void drain(struct pair *pair, uint64_t *next)
{
    ring_reader_refresh(&pair->reader);
    for (struct ring_entry entry; ring_reader_next(&pair->reader, &entry); ++*next) {
        assert_int_equal(((const struct ring_free *)entry.data)->address, *next);
        if (entry.size > sizeof(struct ring_free))
            assert_int_equal(entry.data[entry.size - 1], *next & 0xff);
    }
}

UNIT_TEST(records_arrive_whole_and_in_order_across_laps_and_the_spill)
{
    struct pair pair;
    pair_open(&pair);
    uint64_t written = 0, read = 0, random = 3, spilled = 0;
    for (int step = 0; step < 100000; step++) {
        uint64_t bits = random_next(&random);
        if (!put(&pair, RING_MAIN, written, 16 + bits % 1000 * 8))
            spilled += put(&pair, RING_SPILL, written, 16);
        written++;
        if (bits >> 32 < UINT32_MAX / 20)
            drain(&pair, &read);
    }
    drain(&pair, &read);
    assert_int_equal(read, written);
    assert_true(spilled > 1000);
    assert_false(pair.reader.corrupted);
    ring_reader_close(&pair.reader);
}

UNIT_TEST(a_scribble_stops_the_reader_after_the_last_sound_record)
{
    for (size_t damaged_byte = 0; damaged_byte < sizeof(struct ring_free); damaged_byte++) {
        struct pair pair;
        pair_open(&pair);
        for (uint64_t i = 0; i < 3; i++)
            put(&pair, RING_MAIN, i, sizeof(struct ring_free));
        pair.reader.lanes[RING_MAIN].data[sizeof(struct ring_free) + damaged_byte] ^= 0x10;
        uint64_t read = 0;
        drain(&pair, &read);
        assert_int_equal(read, 1);
        assert_true(pair.reader.corrupted);
        ring_reader_close(&pair.reader);
    }
}

UNIT_TEST(an_impossible_position_is_corruption)
{
    struct pair pair;
    pair_open(&pair);
    pair.reader.header->write_position[RING_MAIN] = UINT64_MAX / 2;
    assert_int_equal(ring_reader_refresh(&pair.reader), 0);
    assert_true(pair.reader.corrupted);
    ring_reader_close(&pair.reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_arrive_whole_and_in_order_across_laps_and_the_spill),
        cmocka_unit_test(a_scribble_stops_the_reader_after_the_last_sound_record),
        cmocka_unit_test(an_impossible_position_is_corruption),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
