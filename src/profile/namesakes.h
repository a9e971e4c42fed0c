// Finds the functions that share a name, for a caller that knows how to tell them apart.
#pragma once

#include "profile/profile.h"

struct namesake {
    string_id name;
    uint32_t entry;    // in the profile's functions
    const void *about; // the caller's
};

struct namesakes {
    VECTOR(struct namesake) list;
};

// Renames all of the group and returns true, unless this distinction leaves two of them alike.
typedef bool namesakes_renamer(struct profile *profile, const struct namesake *group, size_t count,
                               int distinction);

// Tries distinctions from 0 upwards on each group, in which entries are in order. One must
// succeed. It frees the list.
void namesakes_tell_apart(struct profile *profile, struct namesakes *functions,
                          namesakes_renamer *try_distinction);
