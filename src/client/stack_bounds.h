// Which memory is the calling thread's stack. Nothing here locks or allocates, as
// pthread_getattr_np would, so it is safe inside malloc and in a signal handler.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Call once, where dlsym may be called.
void stack_bounds_start(void);

// Whether everything from `address` up to client_thread.stack_top is this thread's own stack.
bool stack_is_own(uintptr_t address);
// Whether the thread is running on its sigaltstack.
bool stack_is_alternate(void);
// The top of the sigaltstack if `address` lies in it, otherwise 0.
// `*interrupted_at` is then where the first signal to use it found the stack pointer, or 0.
uintptr_t stack_alternate_top(uintptr_t address, uintptr_t *interrupted_at);
