// Folded stacks: a line is frames from the root, joined by semicolons, then a count.
#pragma once

#include "formats/legacy.h"

// If every line has two counts, they are the columns "before" and "after". A few lines that are
// not stacks are passed over, and counted in the profile's health.
text_reader folded_read;
// Labels, addresses and all other columns are left out.
void folded_write(const struct profile *profile, uint32_t column, struct buffer *out);
