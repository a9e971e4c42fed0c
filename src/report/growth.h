// The sites whose live bytes keep rising over a process's heap dumps.
#pragma once

#include "profile/trend.h"
#include "report/view.h"

// All zero has seen no dump.
struct growth {
    struct interner sites;
    VECTOR(double) minutes;
    VECTOR(struct site_point) points;
};

// Dumps must come in order of time. `view` is of their live bytes, with --errors.
void growth_add_dump(struct growth *growth, struct view *view, int64_t time_ns);
// `view` is the last dump's.
void growth_print(const struct growth *growth, const struct view *view, struct buffer *out);
void growth_destroy(struct growth *growth);
