// Appends the protobuf wire format to a buffer.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/wire.h"

// Stores a bare varint where there is room for the longest one, and returns its end.
static inline char *wire_store_varint(char *next, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *next++ = (char)(value | 0x80);
    *next++ = (char)value;
    return next;
}

void wire_put_varint(struct buffer *out, uint64_t value);
// Writes nothing for zero, which is what an absent field means in proto3.
void wire_put_number(struct buffer *out, uint32_t field, uint64_t value);
void wire_put_bytes(struct buffer *out, uint32_t field, const void *data, size_t size);

// Opens a sub-message or packed list. Pass the result to wire_end after its contents.
size_t wire_begin(struct buffer *out, uint32_t field);
void wire_end(struct buffer *out, size_t contents_start);
