// Growable bytes or text. All zero is an empty buffer.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

// Makes room for `extra` bytes and a terminator, and returns where they go. Leaves `size` alone.
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char character);
void buffer_repeat(struct buffer *buffer, char character, size_t count);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

// The contents as a string, valid until the buffer changes.
const char *buffer_text(struct buffer *buffer);
// The contents as a string for the caller to free. Empties the buffer.
char *buffer_release(struct buffer *buffer);
void buffer_destroy(struct buffer *buffer);

// A new string for the caller to free.
PRINTF_LIKE(1) char *string_format(const char *format, ...);
