// Gets past the packets that need no reading. Most of a system trace's are such, and may be small.
#pragma once

#include <stddef.h>
#include <stdint.h>

// What each field of a packet is to a reader that only wants to get past it.
struct passages {
    uint8_t by_first_byte[256], by_tag[256 << 3];
};

// Fills in passages that are all zero.
void passages_make(struct passages *passages);

// Returns the first packet that is not whole and plainly of another kind, or `end`, where the byte
// must be readable. Adds those before it to `*count`.
const uint8_t *passages_skip(const struct passages *passages, const uint8_t *next,
                             const uint8_t *end, size_t *count);
