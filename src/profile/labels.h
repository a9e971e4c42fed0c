// What labels mean.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// Maps each numeric label's key to its unit: the first that the profile states for that key,
// or else one that the key implies.
void labels_find_units(struct profile *profile, struct map *unit_by_key);

void labels_add_to_all(struct profile *profile, const char *key, const char *text);
