// A recording's profiles as the requests of Grafana Pyroscope's push API, within its default
// limits.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

#define PYROSCOPE_PUSH_PATH "/push.v1.PusherService/Push"

// All zero is one with no labels, that has seen no profile.
struct pyroscope_series {
    struct interner names;
    struct buffer labels;    // encoded
    struct profile *earlier; // a heap's last dump, whose totals the next one includes
};

// `pair` is KEY=VALUE.
MUST_CHECK struct error *pyroscope_add_label(struct pyroscope_series *series, const char *pair);
// Appends what is new in `profile`, which it changes: requests, each as field 1 of a message.
// `*time_ns` is when that window began.
MUST_CHECK struct error *pyroscope_write_window(struct pyroscope_series *series,
                                                struct profile *profile, struct buffer *out,
                                                int64_t *time_ns);
void pyroscope_series_destroy(struct pyroscope_series *series);
