#include <inttypes.h>

#include "profile/health.h"
#include "report/findings.h"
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

UNIT_TEST(an_entry_is_a_loss_exactly_when_reports_warn_of_it)
{
    size_t losses = 0;
    struct health_entry entry;
    for (size_t i = 0; health_entry_at(&(struct health){0}, i, &entry); i++) {
        for (size_t is_large = 0; is_large <= 1 && !entry.text; is_large++) {
            // An error of 1 comes with `buffer_overran`, which is what reports go by.
            uint64_t value = strcmp(entry.key, "client_error") == 0 ? 2 : is_large ? 1 << 30 : 1;
            AUTO_FREE char *comment =
                string_format(HEALTH_PREFIX "samples=1000 %s=%" PRIu64, entry.key, value);
            AUTO_PROFILE struct profile *profile = profile_create();
            profile_add_comment(profile, comment);
            AUTO(findings_destroy) struct findings findings;
            findings_collect(&findings, profile);
            bool warns = findings.list.count && findings.list.items[0].is_loss;
            struct health health;
            health_sum(profile, &health);
            if (health_is_loss(entry.key, &health, &health) != warns)
                fail_msg("%s", comment);
            losses += warns;
        }
    }
    assert_true(losses > 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_name_cannot_forge_a_figure),
        cmocka_unit_test(unknown_keys_and_other_comments_are_passed_over),
        cmocka_unit_test(an_entry_is_a_loss_exactly_when_reports_warn_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
