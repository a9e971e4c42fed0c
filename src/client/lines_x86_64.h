// Comparing and copying stacks, a line of RING_LINE_SIZE bytes at a time.
// Not memcmp and memcpy: a sanitizer's refuse to read a stack.
#pragma once

#include <emmintrin.h>
#include <stdint.h>

// Bit i says whether the two differ in the i-th line below their tops, which must be aligned.
// `count` is at most 64.
uint64_t lines_differing(const unsigned char *top, const unsigned char *other_top, unsigned count);

struct line_bytes {
    __m128i a, b, c, d;
};

static inline struct line_bytes line_load(const void *aligned)
{
    const __m128i *parts = aligned;
    return (struct line_bytes){parts[0], parts[1], parts[2], parts[3]};
}

static inline void line_store(void *unaligned, struct line_bytes line)
{
    __m128i_u *parts = unaligned;
    parts[0] = line.a;
    parts[1] = line.b;
    parts[2] = line.c;
    parts[3] = line.d;
}
