// Makes the leaf of each heap sample the allocator's caller.
#pragma once

#include "profile/profile.h"

// Where operator new calls malloc, it is malloc that sampled; this removes new's own frames.
void allocator_frames_strip(struct profile *profile);
