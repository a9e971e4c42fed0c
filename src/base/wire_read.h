// Reads the protobuf wire format in place, never past the end of its input.
//
// The first fault is kept, with its offset, in a `wire_source` that a message and its
// sub-messages share. After it every read yields zero and every loop ends, so a parser
// checks once, at the end.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/wire.h"

struct wire_source {
    const uint8_t *start;
    struct error *error; // the parser's to take
};

struct wire_reader {
    const uint8_t *next, *end;
    struct wire_source *source;
};

struct wire_field {
    uint32_t number;
    enum wire_type type;
    uint64_t value;              // unless the type is WIRE_BYTES
    struct wire_reader contents; // if it is; otherwise empty, at the field's end
    const uint8_t *position;     // of the tag
};

struct wire_reader wire_reader_start(struct wire_source *source, const void *data, size_t size);
// Records a fault at `position`, unless there is an earlier one.
PRINTF_LIKE(3)
void wire_fail(struct wire_source *source, const uint8_t *position, const char *format, ...);

// False at the end of the message, or after a fault.
bool wire_next(struct wire_reader *reader, struct wire_field *field);

// These take a field that the schema knows, and fail if it has another wire type.
uint64_t wire_as_number(const struct wire_field *field);
struct wire_reader wire_as_bytes(const struct wire_field *field);
// The varints of a repeated field, packed or not, to be taken with wire_read_varint.
struct wire_reader wire_as_numbers(const struct wire_field *field);

uint64_t wire_read_long_varint(struct wire_reader *reader);

static inline size_t wire_remaining(const struct wire_reader *reader)
{
    return (size_t)(reader->end - reader->next);
}

// A fault yields zero and moves the reader to its end.
static inline uint64_t wire_read_varint(struct wire_reader *reader)
{
    // Ids of one, two and three bytes mix unpredictably, so those take no branch on the length.
    if (wire_remaining(reader) >= sizeof(uint32_t)) {
        uint32_t word;
        __builtin_memcpy(&word, reader->next, sizeof word);
        uint32_t stops = ~word & 0x808080;
        if (stops) {
            reader->next += (__builtin_ctz(stops) + 1) / 8;
            word &= stops ^ (stops - 1);
            return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000);
        }
    }
    // A copy, so that the caller's reader can stay in registers.
    struct wire_reader rest = *reader;
    uint64_t value = wire_read_long_varint(&rest);
    reader->next = rest.next;
    return value;
}
