// The distance in bytes to a thread's next sample.
//
// It is all integer arithmetic: the client may not link libm, and a floating-point instruction
// could raise an exception flag, or a trap, that belongs to the program.
#pragma once

#include <stdint.h>

enum {
    THRESHOLD_FRACTION_BITS = 48
};

// -ln(bits / 2^64), with THRESHOLD_FRACTION_BITS after the binary point. `bits` must not be 0.
uint64_t threshold_minus_log(uint64_t bits);

// Draws from the exponential distribution with the given mean, rounded up, so that
// P(result <= size) is exactly 1 - exp(-size / mean) for every whole size.
uint64_t threshold_draw(uint64_t *random_state, uint64_t mean_bytes);
