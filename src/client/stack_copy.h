// Puts the calling thread's live stack into a record, in the form of `struct ring_stack`.
#pragma once

#include <stdbool.h>

#include "ring/records.h"

struct stack_plan {
    struct ring_stack stack;
    bool may_fault;  // the bounds are a guess, so the kernel must do the reading
    size_t max_size; // of the variable part
};

// Decides what to copy of the stack that reaches down to `lowest`.
void stack_plan(uintptr_t lowest, struct stack_plan *plan);
// Writes `*stack` and the variable part behind it, and returns that part's size. It changes a
// mirror, so the channel must be locked and the record must then be committed.
size_t stack_copy(const struct stack_plan *plan, struct ring_stack *stack);
