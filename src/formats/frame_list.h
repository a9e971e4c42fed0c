// Samples as lists of named frames, which is all that flame-graph formats hold.
#pragma once

#include "profile/profile.h"

struct weighted_stack {
    const uint32_t *frames; // root first; indexes into the names
    size_t depth;
    int64_t value;
};

struct frame_list {
    struct interner names;
    struct interner stack_keys;
    VECTOR(struct weighted_stack) stacks; // each distinct one once, in order of first use
};

// Samples whose value is zero are left out, and an empty stack gets a frame that says so.
void frame_list_build(struct frame_list *list, const struct profile *profile, uint32_t column);
void frame_list_destroy(struct frame_list *list);
