#include "base/hash.h"
#include "base/memory.h"
#include "base/wire_read.h"
#include "base/wire_write.h"
#include "formats/perfetto_schema.h"
#include "formats/perfetto_skip.h"
#include "support/unit.h"

static bool matters(const struct wire_field *field)
{
#define IS(name, value) field->number == (name) ||
    return PACKET_FIELDS_THAT_MATTER(IS)(
        field->number == PACKET_FLAGS &&
        (field->type != WIRE_VARINT || (field->value & FLAG_STATE_CLEARED)));
#undef IS
}

// What the full decoder makes of a packet.
static bool is_other(const struct buffer *packet)
{
    struct wire_source source;
    struct wire_reader reader = wire_reader_start(&source, packet->data, packet->size);
    bool has_payload = false, any_matters = false;
    for (struct wire_field field; wire_next(&reader, &field);) {
        has_payload |= field.type == WIRE_BYTES;
        any_matters |= matters(&field);
    }
    bool is_valid = !source.error;
    error_destroy(source.error);
    return is_valid && has_payload && !any_matters;
}

static bool is_skipped(const struct passages *passages, const struct buffer *packet,
                       uint8_t follower)
{
    AUTO(buffer_destroy) struct buffer trace = {0};
    wire_put_bytes(&trace, 1, packet->data, packet->size);
    // Of the exact size, so that the sanitizer sees a read too far.
    AUTO_FREE uint8_t *bytes = NEW_ARRAY(uint8_t, trace.size + 1);
    memcpy(bytes, trace.data, trace.size);
    bytes[trace.size] = follower;
    size_t count = 0;
    const uint8_t *next = passages_skip(passages, bytes, bytes + trace.size, &count);
    assert_ptr_equal(next, count ? bytes + trace.size : bytes);
    return count;
}

static void make_packet(uint64_t *seed, struct buffer *packet)
{
    static const char payload[200];
    packet->size = 0;
    for (uint64_t left = 1 + random_next(seed) % 4; left; left--) {
        uint32_t field = 1 + (uint32_t)(random_next(seed) % (random_next(seed) % 2 ? 15 : 255));
        uint64_t bits = random_next(seed);
        if (random_next(seed) % 2) {
            wire_put_bytes(packet, field, payload, bits % (bits >> 63 ? 4 : sizeof payload));
        } else {
            wire_put_varint(packet, field << 3 | WIRE_VARINT);
            wire_put_varint(packet, bits >> random_next(seed) % 64);
        }
    }
}

UNIT_TEST(a_packet_is_skipped_only_if_the_full_decoder_finds_nothing_in_it)
{
    enum {
        ROUNDS = 200000
    };
    struct passages passages = {0};
    passages_make(&passages);
    AUTO(buffer_destroy) struct buffer packet = {0};
    uint64_t seed = 1;
    size_t skipped = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        make_packet(&seed, &packet);
        uint8_t follower = (uint8_t)random_next(&seed);
        bool expected = is_other(&packet);
        assert_int_equal(is_skipped(&passages, &packet, follower), expected);
        skipped += expected;

        if (i % 2)
            packet.size = random_next(&seed) % packet.size;
        else
            packet.data[random_next(&seed) % packet.size] = (char)random_next(&seed);
        assert_true(!is_skipped(&passages, &packet, follower) || is_other(&packet));
    }
    assert_in_range(skipped, ROUNDS / 4, ROUNDS * 3 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_is_skipped_only_if_the_full_decoder_finds_nothing_in_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
