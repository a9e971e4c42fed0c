// An alternate signal stack for each sampled thread, hidden from the program.
// A signal frame takes 3 to 11 KiB, which would overflow a small coroutine's stack.
#pragma once

// Both are for the calling thread. A stack that the program has set is used in place of ours.
void timer_stack_install(void);
void timer_stack_remove(void);
