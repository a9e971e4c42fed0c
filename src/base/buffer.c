#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/vector.h"

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->capacity - buffer->size <= extra)
        buffer->data = vector_grow(buffer->data, &buffer->capacity, buffer->size + extra + 1, 1);
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char character)
{
    *buffer_reserve(buffer, 1) = character;
    buffer->size++;
}

void buffer_repeat(struct buffer *buffer, char character, size_t count)
{
    memset(buffer_reserve(buffer, count), character, count);
    buffer->size += count;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    enum {
        USUAL_SIZE = 128
    };
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(buffer_reserve(buffer, USUAL_SIZE), USUAL_SIZE + 1, format, arguments);
    if (size > USUAL_SIZE)
        vsnprintf(buffer_reserve(buffer, (size_t)size), (size_t)size + 1, format, again);
    va_end(again);
    buffer->size += (size_t)MAX(size, 0);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = 0;
    return buffer->data;
}

char *buffer_release(struct buffer *buffer)
{
    buffer_text(buffer);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_destroy(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *string_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_release(&text);
}
