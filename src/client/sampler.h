// Decides which blocks are sampled.
#pragma once

#include <stddef.h>

#include "client/system_x86_64.h"
#include "client/thread.h"

// The fast path: a compare and a subtraction in TLS. False means "ask sampler_judge".
static ALWAYS_INLINE bool sampler_passes(size_t size)
{
    uint64_t countdown = client_thread.countdown;
    if (UNLIKELY(size >= countdown))
        return false;
    client_thread.countdown = countdown - size;
    return true;
}

struct sample {
    uint64_t size;   // what the program asked for
    uint64_t weight; // an unbiased estimate of the bytes that it stands for, should it be lost
};

// Whether to sample a block that did not pass. Sets up the thread's next countdown.
bool sampler_judge(size_t size, struct sample *sample);

// Brackets a call to the next allocator, so that its calls back to us count nothing.
static ALWAYS_INLINE uint64_t sampler_suspend(void)
{
    uint64_t countdown = client_thread.countdown;
    client_thread.countdown = UINT64_MAX;
    return countdown;
}

static ALWAYS_INLINE void sampler_resume(uint64_t countdown)
{
    client_thread.countdown = countdown;
}

// Says that the thread's next request, if it exceeds `size` by at most `slack`, is operator new's
// rounding of `size`. Nothing needs undoing if new throws instead.
void sampler_expect_rounding(size_t size, size_t slack);

// Makes the thread draw afresh, from a new seed.
static inline void sampler_reseed(void)
{
    client_thread.random = client_thread.countdown = client_thread.parked_countdown = 0;
    client_thread.named_countdown = 0;
}

uint64_t sampler_fresh_seed(void);

extern _Atomic uint32_t sampler_recording __attribute__((visibility("hidden")));

// No thread can reach another's countdown, so hooks that outlast a recording start with this.
static ALWAYS_INLINE void sampler_renew(void)
{
    uint32_t recording = atomic_load_explicit(&sampler_recording, memory_order_acquire);
    if (UNLIKELY(client_thread.recording != recording)) {
        client_thread.recording = recording;
        sampler_reseed();
    }
}

// Call once the channel is open.
void sampler_begin_recording(void);
// For a program whose frees would pass unseen. Named heaps are still sampled.
void sampler_ignore_malloc(void);
