// Runs another program as a filter.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// No shell is involved. A status other than 0 is an error; ENOENT means that it is not installed.
MUST_CHECK struct error *command_filter(const char *const *arguments, const struct buffer *input,
                                        struct buffer *output);
