// Makes one function look the same in two profiles, so that adding or subtracting them does not
// split it, and two functions look different, so that it does not merge them.
//
// A function's name depends on its profile: `init` is `init [a.c]` only beside another `init`.
// Its path depends on where it was built. So functions are matched on their module's name, their
// linkage name and, between builds, their file's name.
#pragma once

#include "profile/profile.h"

// Renames the functions of `profile` only. With `is_same_program`, the two main binaries count
// as one module whatever they are called.
void line_up_functions(struct profile *profile, const struct profile *reference,
                       bool is_same_program);
