#include "base/gzip.h"

#include <libdeflate.h>
#include <stdint.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

bool gzip_detect(const void *data, size_t size)
{
    return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

// libdeflate is three times as fast as zlib, but needs room for the whole result beforehand
// and does not say what is wrong with a stream.
static bool inflate_into(const char *data, size_t size, size_t room, struct buffer *out)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        memory_exhausted();
    char *start = buffer_reserve(out, room);
    size_t produced = 0;
    while (size) {
        size_t member_size = 0, contents_size = 0;
        if (libdeflate_gzip_decompress_ex(decompressor, data, size, start + produced,
                                          room - produced, &member_size, &contents_size))
            break;
        data += member_size;
        size -= member_size;
        produced += contents_size;
    }
    libdeflate_free_decompressor(decompressor);
    if (size == 0)
        out->size += produced;
    return size == 0;
}

// Streams through the data to learn its inflated size, or its fault.
static struct error *measure(const void *data, size_t size, size_t limit, size_t *inflated_size)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        memory_exhausted();
    inflateValidate(&stream, 0); // the checksum is half the work, and is checked afterwards
    enum {
        CHUNK = 1 << 18
    };
    AUTO_FREE unsigned char *discarded = memory_resize(NULL, CHUNK, 1);
    struct error *err = NULL;
    *inflated_size = 0;
    for (;;) {
        stream.next_out = discarded;
        stream.avail_out = CHUNK;
        int result = inflate(&stream, Z_NO_FLUSH);
        *inflated_size += CHUNK - stream.avail_out;
        size_t offset = size - stream.avail_in;
        if (*inflated_size > limit)
            err = error_create("it inflates to more than the limit of %zu MiB", limit >> 20);
        else if (result == Z_BUF_ERROR)
            err = error_create("offset %zu: the gzip stream is cut short", offset);
        else if (result != Z_OK && result != Z_STREAM_END)
            err = error_create("offset %zu: the gzip stream is corrupt (%s)", offset,
                               stream.msg ? stream.msg : zError(result));
        if (err || (result == Z_STREAM_END && stream.avail_in == 0))
            break;
        if (result == Z_STREAM_END)
            inflateReset(&stream);
    }
    inflateEnd(&stream);
    return err;
}

struct error *gzip_inflate(const void *data, size_t size, size_t limit, struct buffer *out)
{
    if (size > UINT32_MAX)
        return error_create("the gzip stream is larger than 4 GiB");
    // The last four bytes give the size of a whole, single member. In a damaged file they are
    // anything, so memory is spent on their word only when the ratio is an ordinary one.
    enum {
        ORDINARY_RATIO = 64
    };
    uint32_t stated_size = 0;
    if (size >= sizeof stated_size)
        memcpy(&stated_size, (const char *)data + size - sizeof stated_size, sizeof stated_size);
    if (stated_size <= MIN(limit, size * ORDINARY_RATIO) &&
        inflate_into(data, size, stated_size, out))
        return NULL;

    size_t inflated_size;
    TRY(measure(data, size, limit, &inflated_size));
    if (!inflate_into(data, size, inflated_size, out))
        return error_create("the gzip stream is corrupt: its checksum is wrong");
    return NULL;
}

void gzip_deflate(const void *data, size_t size, struct buffer *out)
{
    // Higher levels take several times as long to save a few percent on a profile.
    enum {
        LEVEL = 3
    };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
    if (!compressor)
        memory_exhausted();
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    out->size += libdeflate_gzip_compress(compressor, data, size, buffer_reserve(out, room), room);
    libdeflate_free_compressor(compressor);
}
