// Filters on labels, with pprof's meanings.
#pragma once

#include "base/pattern.h"
#include "profile/profile.h"

// Keeps the samples that match `spec`, or with `keeps` false those that do not. It is
// [KEY=]RANGE for numeric labels, as in 32kb:1mb, or [KEY=]PATTERN,... for text ones.
MUST_CHECK struct error *label_filter_select(struct profile *profile, const char *spec, bool keeps,
                                             bool *any_matched);
// Removes the labels whose key matches, or with `keeps` all the others.
bool label_filter_hide(struct profile *profile, struct pattern *pattern, bool keeps);
// Adds a frame at one end of every stack for each of the comma-separated `keys`, named by the
// sample's values. Returns whether any sample had one.
bool label_filter_add_frames(struct profile *profile, const char *keys, bool at_root,
                             const char *unit);
