#include "profile/health.h"
#include "support/unit.h"

UNIT_TEST(a_process_name_cannot_forge_a_figure)
{
    AUTO_PROFILE struct profile *profile = profile_create();
    struct health written = {.pid = 7, .process = "x lost_frees=9\n%", .lost_samples = 3}, read;
    health_add_to_profile(&written, profile);
    assert_true(health_parse(profile_text(profile, profile->comments.items[0]), &read));
    assert_string_equal(read.process, written.process);
    assert_int_equal(read.lost_frees, 0);
    assert_int_equal(read.lost_samples, 3);
}

UNIT_TEST(unknown_keys_and_other_comments_are_passed_over)
{
    AUTO_PROFILE struct profile *profile = profile_create();
    profile_add_comment(profile, "trueprof.health pid=1 from_the_future=5 samples=2");
    profile_add_comment(profile, "samples=100");
    profile_add_comment(profile, "trueprof.health pid=2 samples=3");
    struct health sum;
    assert_int_equal(health_sum(profile, &sum), 2);
    assert_int_equal(sum.samples, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_name_cannot_forge_a_figure),
        cmocka_unit_test(unknown_keys_and_other_comments_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
