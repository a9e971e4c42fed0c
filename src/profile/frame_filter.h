// Filters on stacks, with pprof's meanings. A line matches by its function's name or file, and
// a location if a line does or its mapping's file does. Each returns whether anything matched.
#pragma once

#include "base/pattern.h"
#include "profile/profile.h"

// Keeps the samples that have a matching location, or with `keeps` false those that have none.
// Empty stacks go either way.
bool frame_filter_select(struct profile *profile, struct pattern *pattern, bool keeps);
// Removes matching lines, or with `keeps` all the others. A sample left empty goes.
bool frame_filter_hide(struct profile *profile, struct pattern *pattern, bool keeps);
// Cuts everything rootward of the rootmost match, and drops the samples with none.
bool frame_filter_show_from(struct profile *profile, struct pattern *pattern);
// Cuts everything leafward of the leafmost function whose simplified name matches.
bool frame_filter_prune_from(struct profile *profile, struct pattern *pattern);
// Applies the profile's own drop_frames and keep_frames.
MUST_CHECK struct error *frame_filter_drop_uninteresting(struct profile *profile);
