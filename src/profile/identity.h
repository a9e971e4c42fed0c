// Which of a profile's function entries are the same function.
//
// pprof's format has no identity but the entry, and writers repeat entries; its reports go by
// name, which merges f<int> with f<long>, and every static `init`. Here a function is its name,
// its linkage name and its file. An entry with no start line is the exception: it stands for
// lines that lie in another file than the declaration, and joins the declared function of its
// names if there is exactly one.
#pragma once

#include "profile/profile.h"

// For each function entry, the first entry of the same function. The caller frees the array.
uint32_t *identity_group_functions(const struct profile *profile);
