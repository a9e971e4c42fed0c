#include "formats/perfetto_skip.h"

#include <stdbool.h>

#include "base/cleanup.h"
#include "formats/limits.h"
#include "formats/perfetto_framing.h"

enum passage {
    PASSAGE_CLOSED,
    PASSAGE_NUMBER,
    PASSAGE_BYTES,
    PASSAGE_FLAGS,
    PASSAGE_LONG_TAG
};

void passages_make(struct passages *passages)
{
#define MARK(name, number) [name] = true,
    static const bool matters[sizeof passages->by_tag >> 3] = {[0] = true,
                                                               PACKET_FIELDS_THAT_MATTER(MARK)};
#undef MARK
    for (size_t field = 0; field < sizeof matters; field++) {
        if (matters[field])
            continue;
        passages->by_tag[field << 3 | WIRE_VARINT] =
            field == PACKET_FLAGS ? PASSAGE_FLAGS : PASSAGE_NUMBER;
        passages->by_tag[field << 3 | WIRE_BYTES] =
            field == PACKET_FLAGS ? PASSAGE_CLOSED : PASSAGE_BYTES;
    }
    for (size_t byte = 0; byte < sizeof passages->by_first_byte; byte++)
        passages->by_first_byte[byte] = byte < 0x80 ? passages->by_tag[byte] : PASSAGE_LONG_TAG;
}

// False for any packet that it is unsure of.
static inline bool is_plainly_other(const struct passages *passages, const uint8_t *packet,
                                    size_t size)
{
    bool has_payload = false;
    size_t at = 0;
    while (at < size) {
        unsigned passage = passages->by_first_byte[packet[at]];
        uint64_t value = packet[at + 1];
        at += 2;
        if (__builtin_expect(passage == PASSAGE_NUMBER && value < 0x80, 1))
            continue;
        if (__builtin_expect(passage == PASSAGE_LONG_TAG, 0)) {
            size_t tag = value << 7 | (packet[at - 2] & 0x7f);
            if (tag >= sizeof passages->by_tag || at >= size)
                return false;
            passage = passages->by_tag[tag];
            value = packet[at++];
        }
        if (__builtin_expect(passage == PASSAGE_BYTES, 1)) {
            if (__builtin_expect(value >= 0x80, 0)) {
                const uint8_t *after = scan_varint(packet + at - 1, packet + size, &value);
                if (!after || value > size)
                    return false;
                at = (size_t)(after - packet);
            }
            at += value;
            has_payload = true;
            continue;
        }
        if (!passage || (passage == PASSAGE_FLAGS && (value & FLAG_STATE_CLEARED)))
            return false;
        for (size_t last = MIN(size, at - 1 + WIRE_MAX_VARINT_SIZE); value >= 0x80;
             value = packet[at++])
            if (at >= last)
                return false;
    }
    return at == size && has_payload;
}

const uint8_t *passages_skip(const struct passages *passages, const uint8_t *next,
                             const uint8_t *end, size_t *count)
{
    size_t skipped = 0;
    for (; next < end; skipped++) {
        const uint8_t *contents;
        uint64_t size;
        if (frame_packet(next, end, &contents, &size) != FRAME_WHOLE || size > LIMIT_PACKET_BYTES ||
            !is_plainly_other(passages, contents, size))
            break;
        next = contents + size;
        __builtin_prefetch(next + 1024);
    }
    *count += skipped;
    return next;
}
