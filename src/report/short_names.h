// Long C++ and Rust names, shortened for a reader, but never so far that two read alike.
#pragma once

#include "profile/profile.h"

// Parameters and template arguments become an ellipsis, the innermost first.
void short_names_apply(struct profile *profile);
