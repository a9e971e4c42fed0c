// Gives names, files and lines to a profile's addresses.
#pragma once

#include "binary/image.h"
#include "profile/profile.h"

// `images` has an entry for each mapping, or null for one that is to be left alone. Every
// location in the others gets new lines. Addresses are looked up as they stand, so return
// addresses must already point into their calls. What kept an image's names incomplete is added
// to the profile's comments.
void enrich_symbolize(struct profile *profile, struct image *const *images);
