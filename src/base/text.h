// Questions about strings, and ways to show one that came from outside.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

// Both lists end with null.
bool text_is_any(const char *text, const char *const *candidates);
bool text_starts_with_any(const char *text, const char *const *prefixes);

// The length of the UTF-8 character at `text`, or 0 if the bytes there are not one.
size_t text_character_size(const char *text);
// The number of characters, each invalid byte counting as one.
size_t text_length(const char *text);

// Appends `text` with control characters (tab excepted) and invalid UTF-8 written as \xNN,
// so that it can neither drive a terminal nor forge a line.
void text_append_printable(struct buffer *out, const char *text);
// The same, with its middle replaced by an ellipsis if it is longer than `width` characters.
void text_append_fitted(struct buffer *out, const char *text, size_t width);
// Appends `text` with only invalid UTF-8 written as \xNN.
void text_append_utf8(struct buffer *out, const char *text);
void text_append_hex(struct buffer *out, const void *data, size_t size);
