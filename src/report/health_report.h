// A profile's health records, entry by entry, and what to do about them.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"
#include "report/options.h"

// Returns whether data was lost.
bool report_health(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
