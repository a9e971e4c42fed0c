#include "client/lines_x86_64.h"

#include <immintrin.h>

#include "ring/records.h"

static uint64_t differing_sse2(const unsigned char *top, const unsigned char *other_top,
                               size_t count)
{
    uint64_t bits = 0;
    for (; count; count--) {
        struct line_bytes x = line_load(top - count * RING_LINE_SIZE);
        struct line_bytes y = line_load(other_top - count * RING_LINE_SIZE);
        __m128i difference = ((x.a ^ y.a) | (x.b ^ y.b)) | ((x.c ^ y.c) | (x.d ^ y.d));
        bits = bits * 2 +
               (_mm_movemask_epi8(_mm_cmpeq_epi8(difference, _mm_setzero_si128())) != 0xffff);
    }
    return bits;
}

__attribute__((target("avx2"))) static uint64_t
differing_avx2(const unsigned char *top, const unsigned char *other_top, size_t count)
{
    uint64_t bits = 0;
    const __m256i *x = (const void *)(top - count * RING_LINE_SIZE);
    const __m256i *y = (const void *)(other_top - count * RING_LINE_SIZE);
    for (; x != (const void *)top; x += 2, y += 2) {
        __m256i difference = (x[0] ^ y[0]) | (x[1] ^ y[1]);
        bits = bits * 2 + !_mm256_testz_si256(difference, difference);
    }
    return bits;
}

uint64_t lines_differing(const unsigned char *top, const unsigned char *other_top, unsigned count)
{
    // Until libgcc's constructor has run, this says no.
    return __builtin_cpu_supports("avx2") ? differing_avx2(top, other_top, count)
                                          : differing_sse2(top, other_top, count);
}
