// Makes a profile of one part of a trace: the heaps at one dump, or the samples of one timebase.
#pragma once

#include "base/error.h"
#include "profile/trace.h"

// Labels on single CPU samples. The time counts from the profile's own.
#define TRACE_TIME_LABEL "time"
#define TRACE_TID_LABEL "tid"

// All zero is the last dump of every heap of every process, or failing that all CPU samples.
struct trace_choice {
    int64_t dump;        // from 1
    const char *process; // a pid or a name
    const char *heap;
    const char *sample_type; // picks between heap and CPU samples, and between timebases
    bool keeps_times;
    struct buffer *left_out; // if not null, gets what the profile lacks, as "a; b"
};

struct trace_times {
    VECTOR(int64_t) list;
};

// The times of the heap dumps that match the choice, in order.
void trace_find_dumps(const struct trace *trace, const struct trace_choice *choice,
                      struct trace_times *times);
void trace_times_destroy(struct trace_times *times);

MUST_CHECK struct error *trace_make_profile(const struct trace *trace,
                                            const struct trace_choice *choice,
                                            struct profile **profile);
// Adds the health records of the chosen processes and dump, and one for damage to the file.
void trace_add_health(const struct trace *trace, const struct trace_choice *choice,
                      struct profile *profile);
