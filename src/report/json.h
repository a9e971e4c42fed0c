// What the --json reports share.
#pragma once

#include <jansson.h>

#include "report/view.h"

// A string from a profile, which need not be valid UTF-8.
json_t *report_json_text(const char *text);
// An object that has the sample type, its unit, the total and any warnings.
json_t *report_json_start(const struct view *view);
// Appends `root` and releases it.
void report_json_finish(json_t *root, struct buffer *out);
