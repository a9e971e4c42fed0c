// Charges each sample to the nearest frame that is the user's own.
#pragma once

#include "profile/profile.h"

// Cuts the leaf end off each stack, through the standard library and allocator wrappers, inlined
// or not. A stack with no frame of the user's stays whole. Totals do not change.
void own_code_apply(struct profile *profile);

// `name` is readable; `file` and `module` are paths, and may be empty.
bool own_code_is_library(const char *name, const char *file, const char *module);
