#include <errno.h>
#include <fcntl.h>

#include "record/perf_choice.h"
#include "support/unit.h"

// The machine that the substitute pretends to be.
static struct machine {
    int precision; // -1 with no PMU
    bool is_unprivileged, is_ibs, is_old, is_filtered;
} machine;

static int substitute(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    bool is_hardware = attributes->type == PERF_TYPE_HARDWARE;
    if (machine.is_filtered)
        errno = EPERM;
    else if ((machine.is_old && (attributes->build_id || attributes->read_format >> 4)) ||
             (machine.is_ibs && attributes->precise_ip && attributes->exclude_kernel))
        errno = EINVAL;
    else if (machine.is_unprivileged && !attributes->exclude_kernel)
        errno = EACCES;
    else if (is_hardware && (int)attributes->precise_ip > machine.precision)
        errno = machine.precision < 0 ? ENOENT : EOPNOTSUPP;
    else
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    return -1;
}

UNIT_TEST(the_ladder_ends_on_the_best_event_that_can_be_trusted)
{
    static const struct {
        struct machine machine;
        enum cpu_source_kind kind;
        int precision; // -1 for the clock
    } cases[] = {
        {{.precision = 3}, CPU_SOURCE_AUTO, 3},
        {{.precision = 3, .is_unprivileged = true, .is_old = true}, CPU_SOURCE_AUTO, 3},
        {{.precision = 2, .is_ibs = true}, CPU_SOURCE_AUTO, 2},
        {{.precision = 2, .is_ibs = true, .is_unprivileged = true}, CPU_SOURCE_AUTO, -1},
        {{.precision = 2, .is_ibs = true, .is_unprivileged = true}, CPU_SOURCE_PMU, 0},
        {{.precision = 1}, CPU_SOURCE_AUTO, -1},
        {{.precision = 1}, CPU_SOURCE_PMU, 1},
        {{.precision = -1, .is_old = true}, CPU_SOURCE_AUTO, -1},
        {{.precision = 3}, CPU_SOURCE_CLOCK, -1},
    };
    if (access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0)
        skip(); // a hybrid processor never gets a PMU event
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct perf_choice choice;
        machine = cases[i].machine;
        assert_ok(perf_choose(substitute, cases[i].kind, 1000, &choice));
        assert_int_equal(choice.is_pmu ? (int)choice.attributes.precise_ip : -1,
                         cases[i].precision);
        assert_int_equal(choice.attributes.exclude_kernel, machine.is_unprivileged);
        assert_int_equal(choice.attributes.build_id, !machine.is_old);
        assert_int_equal(choice.attributes.sample_period, choice.is_pmu ? 1000 : 1000000);
    }
}

UNIT_TEST(a_refusal_names_its_cause)
{
    struct perf_choice choice;
    machine = (struct machine){.is_filtered = true};
    assert_error(perf_choose(substitute, CPU_SOURCE_AUTO, 1000, &choice), "seccomp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ladder_ends_on_the_best_event_that_can_be_trusted),
        cmocka_unit_test(a_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
