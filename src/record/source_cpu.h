// The sources of CPU samples, best first. All deliver registers and stack to the same unwinder.
#pragma once

#include "record/source.h"

enum cpu_source_kind {
    CPU_SOURCE_AUTO,
    CPU_SOURCE_PMU,   // a precise hardware event
    CPU_SOURCE_CLOCK, // the kernel's cpu-clock event
    CPU_SOURCE_TIMER, // per-thread CPU timers in a preloaded client
};

struct cpu_options {
    uint64_t hz;
    bool corrects_skid;
    bool is_attaching;
    bool keeps_times; // of each sample, at 40 bytes apiece
};

// CPU_SOURCE_AUTO picks between the two kinds of perf event. An error means that there is none.
MUST_CHECK struct error *source_perf_create(struct recording *recording,
                                            const struct cpu_options *options,
                                            enum cpu_source_kind kind, struct source **source);

MUST_CHECK struct error *source_timer_create(struct recording *recording,
                                             const struct cpu_options *options,
                                             const struct client_options *client,
                                             struct source **source);
