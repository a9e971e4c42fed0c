// Puts the calling thread's live stack into a record, in the form of `struct ring_stack`.
#pragma once

#include <stdbool.h>

#include "ring/records.h"

struct stack_plan {
    struct ring_stack stack;
    size_t max_size; // of the variable part
};

// Decides what to copy of the stack that reaches down to `lowest`.
void stack_plan(uintptr_t lowest, struct stack_plan *plan);
// Writes `*stack` and the variable part at `out`, and returns that part's size. It changes a
// mirror, so the channel must be locked and the record must then be committed.
size_t stack_copy(const struct stack_plan *plan, struct ring_stack *stack, unsigned char *out);
