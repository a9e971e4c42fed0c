#include "record/capabilities.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "inject/obstacles.h"
#include "record/perf_events.h"

enum {
    USUAL_HZ = 999
};

void capabilities_add(struct capabilities *capabilities, const char *topic, bool is_available,
                      char *detail)
{
    VECTOR_PUSH(&capabilities->list, {topic, is_available, detail});
}

static bool add_refusal(struct capabilities *capabilities, const char *topic, struct error *err)
{
    bool is_refused = err != NULL;
    if (err)
        capabilities_add(capabilities, topic, false, string_format("%s", err->message));
    error_destroy(err);
    return is_refused;
}

static void probe_pmu(struct capabilities *capabilities)
{
    struct perf_choice choice;
    if (add_refusal(capabilities, "cpu: pmu",
                    perf_choose(perf_open, CPU_SOURCE_PMU, USUAL_HZ, &choice)))
        return;
    bool is_precise = choice.attributes.precise_ip >= 2;
    capabilities_add(
        capabilities, "cpu: pmu", is_precise,
        string_format("cycles at precision %d%s", (int)choice.attributes.precise_ip,
                      is_precise
                          ? ""
                          : ", which skids by an unknown distance; root may get a precise event"));
    if (is_precise)
        capabilities->cpu_source = "pmu";
}

static void probe_rings(struct capabilities *capabilities, const struct perf_choice *choice)
{
    AUTO(perf_events_close) struct perf_events events;
    if (add_refusal(capabilities, "cpu: buffers",
                    perf_events_open(&events, choice, USUAL_HZ, getpid(), true)))
        return;
    capabilities_add(
        capabilities, "cpu: buffers", events.ring_size >= 2 << 20,
        string_format("%zu KiB for each CPU, and %u bytes of each stack%s", events.ring_size >> 10,
                      events.attributes.sample_stack_user,
                      events.was_shrunk
                          ? "; a higher `ulimit -l` or kernel.perf_event_mlock_kb gives more"
                          : ""));
}

static void probe_clock(struct capabilities *capabilities)
{
    struct perf_choice choice;
    if (add_refusal(capabilities, "cpu: clock",
                    perf_choose(perf_open, CPU_SOURCE_CLOCK, USUAL_HZ, &choice)))
        return;
    if (!capabilities->cpu_source)
        capabilities->cpu_source = "clock";
    capabilities_add(capabilities, "cpu: clock", true,
                     string_format("up to %ld Hz, corrected for skid; it can attach with -p",
                                   perf_kernel_setting("perf_event_max_sample_rate", 100000)));
    bool has_kernel = !choice.attributes.exclude_kernel;
    capabilities_add(capabilities, "cpu: kernel frames", has_kernel,
                     string_format("%s", has_kernel
                                             ? "sampled, under the code that entered the kernel"
                                             : "kernel time is shown only as a total; run as root, "
                                               "or `sysctl kernel.perf_event_paranoid=1`"));
    probe_rings(capabilities, &choice);
}

void capabilities_probe(struct capabilities *capabilities)
{
    if (!add_refusal(capabilities, "heap: attach", obstacles_check_policy()))
        capabilities_add(capabilities, "heap: attach", true,
                         string_format("by ptrace, as is the timer source"));
    probe_pmu(capabilities);
    probe_clock(capabilities);
    if (!capabilities->cpu_source)
        capabilities->cpu_source = "timer";
    // The coarse clock advances once a tick.
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    capabilities_add(
        capabilities, "cpu: timer", true,
        string_format("up to %ld Hz, the kernel's tick; for dynamically linked programs",
                      (long)NS_PER_SECOND / MAX(tick.tv_nsec, 1)));
}

void capabilities_destroy(struct capabilities *capabilities)
{
    VECTOR_EACH (capability, &capabilities->list)
        free(capability->detail);
    VECTOR_FREE(&capabilities->list);
}
