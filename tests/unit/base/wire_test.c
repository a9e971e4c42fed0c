#include "base/gzip.h"
#include "base/wire_read.h"
#include "base/wire_write.h"
#include "support/unit.h"

UNIT_TEST(numbers_are_written_as_the_specification_shows)
{
    AUTO(buffer_destroy) struct buffer out = {0};
    wire_put_number(&out, 1, 150);
    assert_int_equal(out.size, 3);
    assert_memory_equal(out.data, "\x08\x96\x01", 3);
}

UNIT_TEST(varints_of_every_length_survive_inside_a_long_message)
{
    AUTO(buffer_destroy) struct buffer out = {0};
    size_t start = wire_begin(&out, 7);
    for (int bit = 0; bit < 64; bit++)
        wire_put_varint(&out, (UINT64_C(1) << bit) + (uint64_t)bit);
    wire_end(&out, start);

    struct wire_source source;
    struct wire_reader reader = wire_reader_start(&source, out.data, out.size);
    struct wire_field field;
    assert_true(wire_next(&reader, &field));
    assert_int_equal(field.number, 7);
    struct wire_reader numbers = wire_as_numbers(&field);
    for (int bit = 0; bit < 64; bit++)
        assert_int_equal(wire_read_varint(&numbers), (UINT64_C(1) << bit) + (uint64_t)bit);
    assert_false(wire_next(&reader, &field));
    assert_ok(source.error);
}

static struct error *read_all(const char *bytes, size_t size)
{
    struct wire_source source;
    struct wire_reader reader = wire_reader_start(&source, bytes, size);
    for (struct wire_field field; wire_next(&reader, &field);)
        ;
    return source.error;
}

UNIT_TEST(faults_have_an_offset_and_a_cause)
{
    assert_error(read_all("\x08\x01\x12\x05xy", 6), "offset 2: field 2 is cut short");
    assert_error(read_all("\x08\x80", 2), "offset 1: a number is cut short");
    assert_error(read_all("\x08\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 12),
                 "longer than 10");
    assert_error(read_all("\x0b", 1), "wire type 3");
}

UNIT_TEST(gzip_joins_members_and_refuses_what_is_cut_or_too_large)
{
    static const char zeros[1 << 21];
    AUTO(buffer_destroy) struct buffer packed = {0}, out = {0};
    gzip_deflate("ab", 2, &packed);
    gzip_deflate("c", 1, &packed);
    assert_ok(gzip_inflate(packed.data, packed.size, 100, &out));
    assert_string_equal(buffer_text(&out), "abc");
    assert_error(gzip_inflate(packed.data, packed.size - 3, 100, &out), "cut short");
    gzip_deflate(zeros, sizeof zeros, &packed);
    assert_error(gzip_inflate(packed.data, packed.size, 1 << 20, &out), "limit of 1 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_the_specification_shows),
        cmocka_unit_test(varints_of_every_length_survive_inside_a_long_message),
        cmocka_unit_test(faults_have_an_offset_and_a_cause),
        cmocka_unit_test(gzip_joins_members_and_refuses_what_is_cut_or_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
