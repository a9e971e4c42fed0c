// The reports. Each appends to `out`, and may narrow the view's options as it goes.
#pragma once

#include "report/view.h"

// `argument` is the pattern of a report that takes one, and otherwise null.
typedef struct error *report_function(struct view *view, const char *argument, struct buffer *out);

report_function report_top;
report_function report_tree; // with a pattern, it is peek
report_function report_traces;
report_function report_tags;
report_function report_raw;
report_function report_comments;
report_function report_callgrind;
report_function report_dot;
report_function report_list;
report_function report_disasm;
