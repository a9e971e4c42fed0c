// Fast hashes and random numbers. None of them resists an adversary.
//
// Everything here is inline and pure, so the client may use it inside the target.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// 2^64 divided by the golden ratio: the top bits of a product with it spread any progression.
#define HASH_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_fold(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Every bit of the result depends on every bit of `value` (the SplitMix64 finalizer).
static inline uint64_t hash_u64(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    return hash_u64(hash_u64(a + HASH_GOLDEN) + b);
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t state = size * HASH_GOLDEN + 1;
    for (; size >= 16; bytes += 16, size -= 16) {
        uint64_t words[2];
        memcpy(words, bytes, 16);
        state = hash_fold(words[0] ^ state, words[1] ^ HASH_GOLDEN) + state;
    }
    uint64_t tail[2] = {0, 0};
    if (size)
        memcpy(tail, bytes, size);
    return hash_u64(hash_fold(tail[0] ^ state, tail[1] ^ HASH_GOLDEN) + state + tail[1]);
}

// Advances `state`, which may start at any value.
static inline uint64_t random_next(uint64_t *state)
{
    return hash_u64(*state += HASH_GOLDEN);
}

// Maps random bits to [0, 1).
static inline double random_unit(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}
