#include "client/threshold.h"

#include "base/hash.h"

uint64_t threshold_minus_log(uint64_t bits)
{
    // The mantissa lies in [1, 2), with 63 bits of fraction. Squaring doubles its logarithm,
    // whose next binary digit is then whether the square reached 2.
    int leading_zeros = __builtin_clzll(bits);
    uint64_t mantissa = bits << leading_zeros, log2_fraction = 0;
    for (int i = 0; i < THRESHOLD_FRACTION_BITS; i++) {
        uint64_t square = (uint64_t)((unsigned __int128)mantissa * mantissa >> 64);
        uint64_t digit = square >> 63;
        log2_fraction = log2_fraction << 1 | digit;
        mantissa = square << (1 - digit);
    }
    uint64_t minus_log2 =
        ((uint64_t)(leading_zeros + 1) << THRESHOLD_FRACTION_BITS) - log2_fraction;
    const uint64_t ln_2 = UINT64_C(0xb17217f7d1cf79ac); // times 2^64
    return (uint64_t)((unsigned __int128)minus_log2 * ln_2 >> 64);
}

uint64_t threshold_draw(uint64_t *random_state, uint64_t mean_bytes)
{
    uint64_t minus_log = threshold_minus_log(random_next(random_state) | 1);
    return (uint64_t)((unsigned __int128)minus_log * mean_bytes >> THRESHOLD_FRACTION_BITS) + 1;
}
