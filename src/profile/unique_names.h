// Makes names unique, because pprof and most other viewers take one name for one function.
#pragma once

#include "profile/profile.h"

struct named_function {
    uint32_t entry;    // in the profile's functions
    uint32_t declared; // the entry of the same function that has its declaring file
    const char *module, *build_id;
};

struct named_functions {
    VECTOR(struct named_function) list;
};

// Functions that share a name get the first of these that tells them all apart, in brackets:
// their files' names, their modules' names, their lines, their linkage names, an ordinal.
void unique_names_apply(struct profile *profile, const struct named_functions *functions);
