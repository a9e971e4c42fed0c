#include "base/clock.h"
#include "record/steal_ledger.h"
#include "support/unit.h"

enum {
    CPUS = 2,
    STEP_NS = 50 * NS_PER_US,
    PERIOD_NS = NS_PER_MS,
    TICK_NS = 4 * NS_PER_MS,
    ROUND_NS = 25 * NS_PER_MS
};

// One process with a busy thread on each CPU, and a hypervisor that pauses them.
static struct machine {
    int64_t now_ns, meter_readings;
    struct cpu {
        int64_t pause_ns, every_ns; // paused for so long, in every so long
        bool is_unreported;         // as if it were time in interrupts
        int64_t ran_ns, stolen_ns, charged_ns, next_sample_ns, next_tick_ns;
        int64_t weight_ns, samples; // handed on by the ledger
    } cpus[CPUS];
    struct process process;
    struct steal_ledger ledger;
} machine;

static int64_t read_charged_ns(pid_t pid)
{
    (void)pid;
    return machine.cpus[0].charged_ns + machine.cpus[1].charged_ns;
}

static void count(const struct timed_sample *sample, void *context)
{
    (void)context;
    machine.cpus[sample->tid].weight_ns += (int64_t)sample->weight;
    machine.cpus[sample->tid].samples++;
}

static void read_meter(void)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    buffer_puts(&text, "cpu  1 1 1 1 1 1 1 1 0 0\n");
    for (int i = 0; i < CPUS; i++)
        buffer_printf(&text, "cpu%d %ld 0 0 77 77 0 0 %ld 0 0\n", i,
                      machine.cpus[i].ran_ns / (10 * NS_PER_MS),
                      machine.cpus[i].stolen_ns / (10 * NS_PER_MS));
    buffer_puts(&text, "intr 5 0 0\nctxt 9\n");
    steal_meter_update(&machine.ledger.meter, buffer_text(&text), machine.now_ns);
    machine.meter_readings++;
}

// Timers that expire in a pause fire once, at its end, and keep their phase.
static void step(struct cpu *cpu, uint32_t number)
{
    if (cpu->every_ns && machine.now_ns % cpu->every_ns < cpu->pause_ns) {
        cpu->stolen_ns += cpu->is_unreported ? 0 : STEP_NS;
        return;
    }
    cpu->ran_ns += STEP_NS;
    if (machine.now_ns >= cpu->next_tick_ns) {
        cpu->next_tick_ns = (machine.now_ns / TICK_NS + 1) * TICK_NS;
        cpu->charged_ns = cpu->ran_ns;
    }
    if (machine.now_ns >= cpu->next_sample_ns) {
        cpu->next_sample_ns = (machine.now_ns / PERIOD_NS + 1) * PERIOD_NS;
        steal_ledger_hold(
            &machine.ledger, &machine.process,
            (struct timed_sample){.tid = number, .weight = PERIOD_NS, .time_ns = machine.now_ns},
            number);
    }
}

static void run_for(int64_t span_ns)
{
    for (int64_t end_ns = machine.now_ns + span_ns; machine.now_ns < end_ns;) {
        machine.now_ns += STEP_NS;
        for (uint32_t i = 0; i < CPUS; i++)
            step(&machine.cpus[i], i);
        if (machine.now_ns % ROUND_NS == 0) {
            if (steal_meter_is_due(&machine.ledger.meter, machine.now_ns,
                                   machine.ledger.has_surplus))
                read_meter();
            steal_ledger_settle(&machine.ledger, machine.ledger.read_at_ns, count, NULL);
            steal_ledger_read(&machine.ledger, machine.now_ns);
        }
    }
    read_meter();
    steal_ledger_settle(&machine.ledger, INT64_MAX, count, NULL);
}

// With a period of 7.35 ms, pauses fall at every phase of the timer.
static void start(int64_t pause_us, bool is_unreported)
{
    steal_ledger_destroy(&machine.ledger);
    machine = (struct machine){
        .cpus = {{.pause_ns = pause_us * NS_PER_US,
                  .every_ns = 7350 * NS_PER_US,
                  .is_unreported = is_unreported}},
        .ledger = {.read_charged_ns = read_charged_ns,
                   .tick_ns = TICK_NS,
                   .period_ns = PERIOD_NS,
                   .weighs_time = true},
    };
    read_meter();
}

static double error_ms(const struct cpu *cpu)
{
    return (double)(cpu->weight_ns - cpu->ran_ns) / NS_PER_MS;
}

UNIT_TEST(the_surplus_comes_off_the_cpu_that_was_stolen_from)
{
    static const int64_t pauses_us[] = {300, 1000, 3000, 5000};
    const struct cpu *paused = &machine.cpus[0], *other = &machine.cpus[1];
    for (size_t i = 0; i < COUNT_OF(pauses_us); i++) {
        start(pauses_us[i], false);
        run_for(5 * NS_PER_SECOND);
        assert_true(paused->samples * PERIOD_NS > paused->ran_ns + 150 * NS_PER_MS);
        // A tick for each CPU and a period may remain.
        assert_close(error_ms(paused), 0, 9);
        assert_int_equal(other->weight_ns, other->samples * PERIOD_NS);
        assert_int_equal(machine.process.health.discounted_ns,
                         paused->samples * PERIOD_NS - paused->weight_ns);
        assert_close(machine.ledger.meter.stolen_ns, paused->stolen_ns, 10 * NS_PER_MS);
    }
}

UNIT_TEST(no_weight_changes_unless_time_was_stolen)
{
    start(1000, true);
    run_for(NS_PER_SECOND);
    assert_true(error_ms(&machine.cpus[0]) > 100);
    assert_int_equal(machine.process.health.discounted_ns, 0);
}

UNIT_TEST(the_meter_rests_while_there_is_no_surplus_and_still_catches_a_burst)
{
    start(0, false);
    run_for(2 * NS_PER_SECOND + 4 * ROUND_NS);
    // Five a second, and one at each end.
    assert_int_equal(machine.meter_readings, 12);
    machine.cpus[0].pause_ns = 1500 * NS_PER_US;
    machine.cpus[0].every_ns = 3350 * NS_PER_US;
    run_for(150 * NS_PER_MS);
    machine.cpus[0].every_ns = 0;
    run_for(200 * NS_PER_MS);
    assert_true(machine.cpus[0].samples * PERIOD_NS > machine.cpus[0].ran_ns + 30 * NS_PER_MS);
    assert_close(error_ms(&machine.cpus[0]), 0, 9);
}

UNIT_TEST(time_that_was_not_sampled_hides_little_later_surplus)
{
    start(3000, false);
    machine.cpus[1].next_sample_ns = NS_PER_SECOND;
    machine.cpus[0].every_ns = 0;
    run_for(NS_PER_SECOND);
    machine.cpus[0].every_ns = 7350 * NS_PER_US;
    run_for(5 * NS_PER_SECOND);
    // 32 periods are carried over, between two margins of 9 ms.
    assert_close(error_ms(&machine.cpus[0]), 0, 50);
}

UNIT_TEST(time_before_an_attach_is_not_the_recordings)
{
    start(3000, false);
    machine.cpus[1].ran_ns = machine.cpus[1].charged_ns = 60 * NS_PER_SECOND;
    read_meter();
    steal_ledger_open(&machine.ledger, &machine.process, read_charged_ns(0));
    run_for(NS_PER_SECOND);
    assert_close(error_ms(&machine.cpus[0]), 0, 9);
    assert_close(machine.ledger.charged_ns, NS_PER_SECOND + machine.cpus[0].ran_ns, 2 * TICK_NS);
}

UNIT_TEST(running_time_loses_no_more_than_was_stolen_and_keeps_what_was_charged)
{
    struct steal_ledger ledger = {.charged_ns = 600};
    assert_int_equal(steal_ledger_unstolen(&ledger, 1000, 0), 1000);
    ledger.meter.stolen_ns = 100;
    assert_int_equal(steal_ledger_unstolen(&ledger, 1000, 0), 900);
    ledger.meter.stolen_ns = 5000;
    assert_int_equal(steal_ledger_unstolen(&ledger, 1000, 0), 600);
    assert_int_equal(steal_ledger_unstolen(&ledger, 1000, 700), 700);
    assert_int_equal(steal_ledger_unstolen(&ledger, 1000, 1100), 1000);
}

UNIT_TEST(the_meter_takes_gaps_short_lines_and_counters_that_fall)
{
    AUTO(steal_meter_destroy) struct steal_meter meter = {0};
    steal_meter_update(&meter, "cpu  0\ncpu0 5 0 0 0 0 0 0 50\ncpu3 10 0 0 0 0 0 0 10\n", 1);
    steal_meter_update(&meter,
                       "cpu  0\ncpu0 9 0 0 0 0 0 0 20\ncpu1 7 7\n8 8 8 8 8 8\n"
                       "cpu3 11 1 1 500 500 2 1 12 9 9\ncpu99999999999 1\ncpu",
                       2);
    assert_int_equal(meter.stolen_ns, 20 * NS_PER_MS);
    assert_close(steal_meter_share(&meter, 3), 0.25, 1e-9);
    for (uint32_t cpu = 0; cpu < 6; cpu++)
        assert_true(cpu == 3 || steal_meter_share(&meter, cpu) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_surplus_comes_off_the_cpu_that_was_stolen_from),
        cmocka_unit_test(no_weight_changes_unless_time_was_stolen),
        cmocka_unit_test(the_meter_rests_while_there_is_no_surplus_and_still_catches_a_burst),
        cmocka_unit_test(time_that_was_not_sampled_hides_little_later_surplus),
        cmocka_unit_test(time_before_an_attach_is_not_the_recordings),
        cmocka_unit_test(running_time_loses_no_more_than_was_stolen_and_keeps_what_was_charged),
        cmocka_unit_test(the_meter_takes_gaps_short_lines_and_counters_that_fall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
