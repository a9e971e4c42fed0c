// Gives names, files and lines to a profile's addresses.
#pragma once

#include "binary/image.h"
#include "profile/profile.h"

// `images` has an entry for each mapping, or null for one that is to be left alone. Locations in
// the others get new lines, unless they have better ones; it returns how many did. Addresses are
// looked up as they stand, so return addresses must already point into their calls. What kept an
// image's names incomplete is added to the profile's comments. With `have_moved`, the lines that
// locations have are those of other addresses.
size_t enrich_symbolize(struct profile *profile, struct image *const *images, bool have_moved);
