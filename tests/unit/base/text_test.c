#include "base/path.h"
#include "base/text.h"
#include "support/unit.h"

UNIT_TEST(controls_and_invalid_utf8_are_escaped)
{
    AUTO(buffer_destroy) struct buffer out = {0};
    text_append_printable(&out, "a\033[2J\n\xc2\x9b \xff\xed\xa0\x80 é\t");
    assert_string_equal(buffer_text(&out), "a\\x1b[2J\\x0a\\xc2\\x9b \\xff\\xed\\xa0\\x80 é\t");
}

UNIT_TEST(a_long_name_loses_its_middle)
{
    AUTO(buffer_destroy) struct buffer out = {0};
    text_append_fitted(&out, "abcdéfghijk", 8);
    assert_string_equal(buffer_text(&out), "abcd…ijk");
}

UNIT_TEST(paths_are_cleaned)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"/", "/"},
        {"a/./b//c/", "a/b/c"},
        {"/a/../../b", "/b"},
        {"a/..", "."},
        {"../a/../..", "../.."},
        {"./x/../y.c", "y.c"},
        {"/usr/lib/../include/a.h", "/usr/include/a.h"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *clean = path_clean(cases[i][0]);
        assert_string_equal(clean, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_invalid_utf8_are_escaped),
        cmocka_unit_test(a_long_name_loses_its_middle),
        cmocka_unit_test(paths_are_cleaned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
