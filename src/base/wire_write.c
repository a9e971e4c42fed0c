#include "base/wire_write.h"

#include <string.h>

void wire_put_varint(struct buffer *out, uint64_t value)
{
    char *end = wire_store_varint(buffer_reserve(out, WIRE_MAX_VARINT_SIZE), value);
    out->size = (size_t)(end - out->data);
}

static void put_tag(struct buffer *out, uint32_t field, enum wire_type type)
{
    wire_put_varint(out, (uint64_t)field << 3 | type);
}

void wire_put_number(struct buffer *out, uint32_t field, uint64_t value)
{
    if (!value)
        return;
    put_tag(out, field, WIRE_VARINT);
    wire_put_varint(out, value);
}

void wire_put_bytes(struct buffer *out, uint32_t field, const void *data, size_t size)
{
    put_tag(out, field, WIRE_BYTES);
    wire_put_varint(out, size);
    buffer_append(out, data, size);
}

size_t wire_begin(struct buffer *out, uint32_t field)
{
    put_tag(out, field, WIRE_BYTES);
    buffer_putc(out, 0); // room for a length of one byte, the usual case
    return out->size;
}

void wire_end(struct buffer *out, size_t contents_start)
{
    size_t size = out->size - contents_start;
    char length[WIRE_MAX_VARINT_SIZE];
    size_t extra = (size_t)(wire_store_varint(length, size) - length) - 1;
    if (extra) {
        buffer_reserve(out, extra);
        memmove(out->data + contents_start + extra, out->data + contents_start, size);
        out->size += extra;
    }
    memcpy(out->data + contents_start - 1, length, extra + 1);
}
