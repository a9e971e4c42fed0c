// speedscope's own JSON, with one sampled profile for each column.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

// `column` is the one that opens first. The format has no negative weights.
MUST_CHECK struct error *speedscope_write(const struct profile *profile, uint32_t column,
                                          struct buffer *out);
