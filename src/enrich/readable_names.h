// Demangles the names that a profile's writer left mangled, as pprof does: those that are empty
// or equal to their linkage names.
#pragma once

#include "profile/profile.h"
#include "symbols/demangle.h"

// With `keeps_apart`, functions that `detail` would make alike get as much more as it takes, and
// a compiler's clones count as their function. With `forces`, every name is made afresh.
void readable_names_apply(struct profile *profile, enum demangle_detail detail, bool keeps_apart,
                          bool forces);
