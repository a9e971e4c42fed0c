// Finds a trace's packets, and the many that need no reading. It runs for every one, so it is
// inline.
#pragma once

#include <stdbool.h>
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

// What a field is to a reader that only wants to get past it.
enum passage {
    PASSAGE_CLOSED,
    PASSAGE_NUMBER,
    PASSAGE_BYTES
};

static inline enum passage passage_of(uint64_t tag, uint64_t value)
{
#define MARK(name, number) [name] = true,
    static const bool matters[] = {[0] = true, PACKET_FIELDS_THAT_MATTER(MARK)};
#undef MARK
    if (tag >> 3 >= sizeof matters || matters[tag >> 3] ||
        (tag >> 3 == PACKET_FLAGS && (value & FLAG_STATE_CLEARED)))
        return PASSAGE_CLOSED;
    return (tag & 7) == WIRE_BYTES    ? PASSAGE_BYTES
           : (tag & 7) == WIRE_VARINT ? PASSAGE_NUMBER
                                      : PASSAGE_CLOSED;
}

// By a field's first byte, where that is its whole tag and its value makes no difference.
struct passages {
    uint8_t by_byte[256];
};

static inline struct passages passages_make(void)
{
    struct passages passages = {{PASSAGE_CLOSED}};
    for (unsigned tag = 0; tag < 0x80; tag++)
        passages.by_byte[tag] = (uint8_t)passage_of(tag, UINT64_MAX);
    return passages;
}

// Most packets of a system trace are of other kinds, and may be small, so they get only this look.
// False for any that it is unsure of. The byte at `end` must be readable.
static inline bool is_plainly_other(const struct passages *passages, const uint8_t *next,
                                    const uint8_t *end)
{
    bool has_payload = false;
    size_t at = 0, size = (size_t)(end - next);
    while (at < size) {
        unsigned passage = passages->by_byte[next[at]];
        uint64_t tag, value = next[at + 1];
        at += 2;
        if (__builtin_expect(!passage || value >= 0x80, 0)) {
            const uint8_t *after = scan_varint(next + at - 2, end, &tag);
            after = after ? scan_varint(after, end, &value) : NULL;
            passage = after ? passage_of(tag, value) : PASSAGE_CLOSED;
            if (!passage || (passage == PASSAGE_BYTES && value > size))
                return false;
            at = (size_t)(after - next);
        }
        // As a branch, so that the next field's place does not wait for the table.
        if (__builtin_expect_with_probability(passage == PASSAGE_BYTES, 0, 0.99)) {
            at += value;
            has_payload = true;
        }
    }
    return at == size && has_payload;
}
