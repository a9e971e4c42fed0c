// Finds a trace's packets. It runs for every one, so it is inline.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/wire.h"
#include "formats/perfetto_schema.h"

enum framing {
    FRAME_WHOLE,
    FRAME_CUT,
    FRAME_BAD
};

// Null if it does not end before `end`, or within ten bytes.
static inline const uint8_t *scan_varint(const uint8_t *next, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; next < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(*next & 0x7f) << shift;
        if (*next++ < 0x80)
            return next;
    }
    return NULL;
}

// Sets `*contents` unless the header itself is cut or bad.
static inline enum framing frame_packet(const uint8_t *next, const uint8_t *end,
                                        const uint8_t **contents, uint64_t *size)
{
    *size = 0;
    if (*next++ != TRACE_PACKET_TAG)
        return FRAME_BAD;
    const uint8_t *after = next + 1;
    if (__builtin_expect(next < end && *next < 0x80, 1)) {
        *size = *next;
    } else {
        after = scan_varint(next, end, size);
        if ((after ? after : end) - next >= WIRE_MAX_VARINT_SIZE)
            return FRAME_BAD;
        if (!after)
            return FRAME_CUT;
    }
    *contents = after;
    return *size <= (size_t)(end - after) ? FRAME_WHOLE : FRAME_CUT;
}
