// Applies a report's filters, in pprof's order. One that matches nothing only gets a remark.
#pragma once

#include "report/view.h"

MUST_CHECK struct error *filters_apply(struct view *view);
// -tagroot and -tagleaf, which come before everything else.
void filters_add_tag_frames(struct view *view);
// The legend's lines that list them.
void filters_print(const struct report_options *options, struct buffer *out);
