#include "base/wire_read.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"

struct wire_reader wire_reader_start(struct wire_source *source, const void *data, size_t size)
{
    *source = (struct wire_source){.start = data};
    return (struct wire_reader){source->start, source->start + size, source};
}

void wire_fail(struct wire_source *source, const uint8_t *position, const char *format, ...)
{
    if (source->error)
        return;
    AUTO(buffer_destroy) struct buffer cause = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&cause, format, arguments);
    va_end(arguments);
    source->error = error_create("offset %td: %s", position - source->start, buffer_text(&cause));
}

uint64_t wire_read_long_varint(struct wire_reader *reader)
{
    const uint8_t *start = reader->next;
    uint64_t value = 0;
    for (unsigned i = 0; i < WIRE_MAX_VARINT_SIZE && reader->next < reader->end; i++) {
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80)
            return value;
    }
    wire_fail(reader->source, start, "a number is %s",
              reader->next - start == WIRE_MAX_VARINT_SIZE ? "longer than 10 bytes" : "cut short");
    reader->next = reader->end;
    return 0;
}

static const uint8_t *take(struct wire_reader *reader, const struct wire_field *field,
                           uint64_t size)
{
    if (size > wire_remaining(reader)) {
        wire_fail(reader->source, field->position,
                  "field %" PRIu32 " is cut short: it needs %" PRIu64 " bytes and %zu remain",
                  field->number, size, wire_remaining(reader));
        return NULL;
    }
    reader->next += size;
    return reader->next - size;
}

bool wire_next(struct wire_reader *reader, struct wire_field *field)
{
    if (reader->next == reader->end || reader->source->error)
        return false;
    field->position = reader->next;
    uint64_t tag = wire_read_varint(reader);
    field->number = (uint32_t)MIN(tag >> 3, UINT32_MAX);
    field->type = (enum wire_type)(tag & 7);
    field->value = 0;

    const uint8_t *contents = reader->next;
    if (field->type == WIRE_VARINT) {
        field->value = wire_read_varint(reader);
    } else if (field->type == WIRE_BYTES) {
        contents = take(reader, field, wire_read_varint(reader));
    } else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
        size_t size = field->type == WIRE_FIXED64 ? 8 : 4;
        if (take(reader, field, size))
            memcpy(&field->value, contents, size);
    } else {
        wire_fail(reader->source, field->position, "wire type %d does not exist", field->type);
    }
    field->contents = (struct wire_reader){contents, reader->next, reader->source};
    return !reader->source->error;
}

static bool expect(const struct wire_field *field, enum wire_type type)
{
    if (field->type != type)
        wire_fail(field->contents.source, field->position,
                  "field %" PRIu32 " has wire type %d, where %d belongs", field->number,
                  field->type, type);
    return field->type == type;
}

uint64_t wire_as_number(const struct wire_field *field)
{
    return expect(field, WIRE_VARINT) ? field->value : 0;
}

struct wire_reader wire_as_bytes(const struct wire_field *field)
{
    struct wire_reader contents = field->contents;
    if (!expect(field, WIRE_BYTES))
        contents.next = contents.end;
    return contents;
}

struct wire_reader wire_as_numbers(const struct wire_field *field)
{
    return field->type == WIRE_VARINT ? field->contents : wire_as_bytes(field);
}
