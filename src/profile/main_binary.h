// Tells the program from its libraries, for formats that do not say which it is.
#pragma once

#include "profile/profile.h"

// Swaps the program's mapping to the front: the one that a stack starts in, or else the first that
// is no library.
void main_binary_put_first(struct profile *profile);
