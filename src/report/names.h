// The names under which a report shows functions.
#pragma once

#include "profile/profile.h"

// Renames distinct functions that share a name, so that grouping by name merges none.
void names_keep_apart(struct profile *profile);
