// The few lines with which a recording ends.
#pragma once

#include "report/view.h"

// Both change `profile`, so write it first. `path` is where it went.
void summary_print_cpu(struct profile *profile, const char *path, const struct terminal *terminal,
                       struct buffer *out);
void summary_print_heap(struct profile *profile, const char *path, const struct terminal *terminal,
                        struct buffer *out);
