// The client's state for one thread.
//
// It is initial-exec TLS, since the dynamic kind allocates. It is valid when all zero and has no
// destructor, since threads allocate before any setup and after their destructors have run.
#pragma once

#include <stdint.h>

struct client_thread {
    // A block is sampled if it is at least this large; otherwise its size is subtracted.
    uint64_t countdown;
    uint64_t random;     // 0 until the first threshold is drawn
    uintptr_t busy_at;   // the frame that entered the slow path, or 0
    uintptr_t stack_low; // this thread's own stack, as far as it is known
    uintptr_t stack_top;
    // While `new_slack` is not 0, operator new is about to ask malloc for up to that many bytes
    // more than `new_size`, and the countdown waits in `parked_countdown`.
    uint64_t new_size, new_slack, parked_countdown;
    uint64_t named_countdown, named_random; // the same for named heaps; 0 until drawn
    uint32_t recording;                     // the one that `countdown` was drawn for
    uint32_t iterating;                     // depth of the program's own dl_iterate_phdr calls
};

extern __thread struct client_thread client_thread
    __attribute__((tls_model("initial-exec"), visibility("hidden")));
