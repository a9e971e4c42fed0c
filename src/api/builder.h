// What stands behind trueprof/profile.h: a profile of raw counts, and how to scale them.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "profile/profile.h"

enum builder_kind {
    BUILDER_CPU,
    BUILDER_HEAP
};

enum raw_column {
    RAW_TAKEN,
    RAW_LIVE
};

struct trueprof_profile {
    struct profile *raw;
    enum builder_kind kind;
    double rate; // of a heap that is not sampled by bytes; otherwise 0
    bool has_frees;
    struct map function_by_identity, location_by_identity;
    struct interner sample_keys;
    struct error *failure, *write_failure;
    bool is_out_of_memory;
};

// The profile to be written, for the caller to destroy.
struct profile *builder_finish(const struct trueprof_profile *builder);
