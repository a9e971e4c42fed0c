#include "base/text.h"

bool text_is_any(const char *text, const char *const *candidates)
{
    for (; *candidates; candidates++)
        if (text_equal(text, *candidates))
            return true;
    return false;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

size_t text_character_size(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t size = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    unsigned code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    static const unsigned smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[size] || code > 0x10ffff || is_surrogate ? 0 : size;
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; count && *text; count--) {
        size_t size = text_character_size(text);
        text += size ? size : 1;
    }
    return text;
}

size_t text_length(const char *text)
{
    size_t length = 0;
    for (; *text; text = skip_characters(text, 1))
        length++;
    return length;
}

static bool is_control(const unsigned char *bytes)
{
    return (bytes[0] < 0x20 && bytes[0] != '\t') || bytes[0] == 0x7f ||
           (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

static void append_escaped(struct buffer *out, const char *text, bool escape_controls)
{
    const char *plain = text;
    while (*text) {
        size_t size = text_character_size(text);
        if (size && !(escape_controls && is_control((const unsigned char *)text))) {
            text += size;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        buffer_printf(out, "\\x%02x", (unsigned char)*text);
        plain = ++text;
    }
    buffer_append(out, plain, (size_t)(text - plain));
}

void text_append_printable(struct buffer *out, const char *text)
{
    append_escaped(out, text, true);
}

void text_append_utf8(struct buffer *out, const char *text)
{
    append_escaped(out, text, false);
}

void text_append_fitted(struct buffer *out, const char *text, size_t width)
{
    AUTO(buffer_destroy) struct buffer printable = {0};
    text_append_printable(&printable, text);
    const char *whole = buffer_text(&printable);
    size_t length = text_length(whole);
    if (length <= width || width < 2) {
        buffer_puts(out, whole);
        return;
    }
    // Names differ at both ends: the scope comes first and the method last.
    size_t tail = (width - 1) / 2;
    buffer_append(out, whole, (size_t)(skip_characters(whole, width - 1 - tail) - whole));
    buffer_puts(out, "…");
    buffer_puts(out, skip_characters(whole, length - tail));
}

void text_append_hex(struct buffer *out, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(out, "%02x", ((const unsigned char *)data)[i]);
}
