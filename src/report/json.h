// What the --json reports share.
#pragma once

#include "base/json.h"
#include "profile/noise.h"
#include "report/view.h"

// An object that has the sample type, its unit, the total and any warnings.
json_t *report_json_start(const struct view *view);
// A figure in the sample's unit, after -divide_by.
json_t *report_json_value(const struct view *view, int64_t value);
// [low, high]
json_t *report_json_interval(const struct view *view, struct interval interval);
// Appends `root` and releases it.
void report_json_finish(json_t *root, struct buffer *out);
