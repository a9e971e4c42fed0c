// Which perf event this kernel, processor and user allow.
#pragma once

#include <linux/perf_event.h>

#include "record/source_cpu.h"

// perf_event_open, or a substitute for it. Returns a descriptor, or -1 with errno set.
typedef int perf_opener(struct perf_event_attr *attributes, pid_t pid, int cpu);
perf_opener perf_open;

enum {
    PERF_LARGEST_STACK_COPY = 65528
};

struct perf_choice {
    struct perf_event_attr attributes;
    bool is_pmu;
};

// Tries events on this process, best first. With CPU_SOURCE_AUTO, a PMU event that is not
// precise is passed over for the clock, whose skid can be corrected. The error says why the
// last one was refused, and how to allow it.
MUST_CHECK struct error *perf_choose(perf_opener *open_event, enum cpu_source_kind kind,
                                     uint64_t hz, struct perf_choice *choice);

// A number from /proc/sys/kernel, or `otherwise`.
long perf_kernel_setting(const char *name, long otherwise);
