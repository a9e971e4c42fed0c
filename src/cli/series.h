// Several dumps of one recording: numbered files, or those in a trace.
#pragma once

#include "cli/inputs.h"

struct series_dump {
    struct profile *profile;
    const char *source;
    int64_t time_ns;
    bool has_time;
};

// All zero is empty.
struct series {
    VECTOR(struct series_dump) list;
};

// A trace gives all of its dumps, unless one is asked for.
MUST_CHECK struct error *series_read(struct series *series, struct inputs *inputs,
                                     const struct request *request, const char *const *sources,
                                     size_t count);
// Sorts them by time. Fails unless they are of one recording, as far as they say.
MUST_CHECK struct error *series_put_in_order(struct series *series);
void series_destroy(struct series *series);
