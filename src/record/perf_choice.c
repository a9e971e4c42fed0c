#include "record/perf_choice.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/perf_record.h"

int perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

long perf_kernel_setting(const char *name, long otherwise)
{
    AUTO_FREE char *path = string_format("/proc/sys/kernel/%s", name);
    AUTO(buffer_destroy) struct buffer text = {0};
    return file_try_read(path, &text) ? strtol(buffer_text(&text), NULL, 10) : otherwise;
}

static bool opens(perf_opener *open_event, struct perf_event_attr *attributes)
{
    int fd = open_event(attributes, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

// Gives up, in turn, kernel frames and what only newer kernels know.
static bool opens_somehow(perf_opener *open_event, struct perf_event_attr *attributes)
{
    enum {
        FORMAT_LOST = 1 << 4
    }; // PERF_FORMAT_LOST, from Linux 6.0
    for (int excludes_kernel = 0; excludes_kernel <= 1; excludes_kernel++) {
        for (int age = 0; age <= 2; age++) {
            attributes->exclude_kernel = attributes->exclude_callchain_kernel = excludes_kernel;
            attributes->exclude_hv = excludes_kernel;
            attributes->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | (age < 1 ? FORMAT_LOST : 0);
            attributes->build_id = age < 2;
            if (opens(open_event, attributes))
                return true;
            if (errno != EINVAL)
                break;
        }
    }
    return false;
}

static struct error *explain_refusal(bool is_pmu)
{
    int code = errno;
    long paranoia = perf_kernel_setting("perf_event_paranoid", 0);
    if (is_pmu && code != EACCES && code != EPERM && code != ENOSYS)
        return error_create(
            "this machine has no PMU that can sample, as is usual in a virtual one");
    if (code == EACCES && paranoia > 2)
        return error_create(
            "perf_event_open is refused, because kernel.perf_event_paranoid is %ld; "
            "`sysctl kernel.perf_event_paranoid=2` allows it",
            paranoia);
    if (code == EACCES || code == EPERM || code == ENOSYS)
        return error_create(
            "perf_event_open is refused (%s), most likely by a seccomp filter; in Docker, "
            "--cap-add PERFMON allows it",
            strerror(code));
    errno = code;
    return error_from_errno("perf_event_open failed");
}

static bool choose_pmu(perf_opener *open_event, unsigned least_precision, uint64_t hz,
                       struct perf_event_attr *attributes)
{
    attributes->type = PERF_TYPE_HARDWARE;
    attributes->config = PERF_COUNT_HW_CPU_CYCLES;
    attributes->freq = 1;
    attributes->sample_freq = hz;
    for (unsigned precision = 4; precision-- > least_precision;) {
        attributes->precise_ip = precision;
        if (opens_somehow(open_event, attributes))
            return true;
    }
    return false;
}

struct error *perf_choose(perf_opener *open_event, enum cpu_source_kind kind, uint64_t hz,
                          struct perf_choice *choice)
{
    const struct perf_event_attr common = {
        .size = sizeof common,
        .sample_type = PERF_RECORD_SAMPLE_FIELDS,
        .sample_regs_user = PERF_RECORD_REGISTER_MASK,
        .sample_stack_user = PERF_LARGEST_STACK_COPY,
        .disabled = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    // There are two PMUs on such a processor, and an event on one misses the other's cores.
    bool is_hybrid = access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;
    if (kind == CPU_SOURCE_PMU && is_hybrid)
        return error_create("this processor has two kinds of core, whose cycles cannot be added "
                            "up; use --source clock");

    *choice = (struct perf_choice){common, true};
    // Level 1 still skids, by a constant number of instructions.
    if (kind != CPU_SOURCE_CLOCK && !is_hybrid &&
        choose_pmu(open_event, kind == CPU_SOURCE_PMU ? 0 : 2, hz, &choice->attributes))
        return NULL;
    if (kind == CPU_SOURCE_PMU)
        return explain_refusal(true);

    *choice = (struct perf_choice){common, false};
    choice->attributes.type = PERF_TYPE_SOFTWARE;
    choice->attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    choice->attributes.sample_period = NS_PER_SECOND / hz;
    return opens_somehow(open_event, &choice->attributes) ? NULL : explain_refusal(false);
}
