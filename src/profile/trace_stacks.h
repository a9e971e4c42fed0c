// Copies a trace's callsites into a profile, as samples with locations, functions and mappings.
#pragma once

#include "base/map.h"
#include "profile/trace.h"

struct trace_stacks {
    const struct trace *trace;
    struct profile *profile;
    struct map declared, function_by_key, location_by_frame, sample_by_callsite;
    struct interner mapping_keys, location_keys;
};

void trace_stacks_start(struct trace_stacks *stacks, const struct trace *trace,
                        struct profile *profile);
// With no callsite, the stack is one frame called `stand_in`.
struct sample *trace_stacks_add_sample(struct trace_stacks *stacks, uint32_t callsite,
                                       const char *stand_in);
void trace_stacks_destroy(struct trace_stacks *stacks);
