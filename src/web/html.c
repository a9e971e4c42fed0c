#include "base/gzip.h"
#include "web/page.h"

extern const char page_html[]; // made by embed.sh

// As base64, no text of the profile's can end the element that holds it.
static void append_base64(struct buffer *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_putc(out, digits[i <= count ? group >> (18 - 6 * i) & 63 : 64]);
    }
}

void page_write_html(const struct buffer *data, struct buffer *out)
{
    static const char mark[] = "@DATA@";
    const char *place = strstr(page_html, mark);
    buffer_append(out, page_html, (size_t)(place - page_html));
    AUTO(buffer_destroy) struct buffer packed = {0};
    if (data)
        gzip_deflate(data->data, data->size, &packed);
    append_base64(out, (const unsigned char *)packed.data, packed.size);
    buffer_puts(out, place + strlen(mark));
}
