#include "base/inflate.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    STEP = 1 << 18
};

static struct error *check_size(const struct buffer *out, size_t limit)
{
    return out->size > limit
               ? error_create("it inflates to more than the limit of %zu MiB", limit >> 20)
               : NULL;
}

struct error *zlib_inflate(const void *data, size_t size, size_t limit, struct buffer *out)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK)
        memory_exhausted();
    struct error *err = NULL;
    for (int result = Z_OK; !err && result != Z_STREAM_END;) {
        stream.next_out = (Bytef *)buffer_reserve(out, STEP);
        stream.avail_out = STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        out->size += STEP - stream.avail_out;
        err = result == Z_OK || result == Z_STREAM_END
                  ? check_size(out, limit)
                  : error_create("the zlib stream is %s",
                                 result == Z_BUF_ERROR ? "cut short" : "corrupt");
    }
    inflateEnd(&stream);
    return err;
}

struct error *zstd_inflate(const void *data, size_t size, size_t limit, struct buffer *out)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        memory_exhausted();
    ZSTD_inBuffer input = {data, size, 0};
    struct error *err = NULL;
    for (size_t awaited = 1; !err && (awaited || input.pos < size);) {
        ZSTD_outBuffer output = {buffer_reserve(out, STEP), STEP, 0};
        awaited = ZSTD_decompressStream(context, &output, &input);
        out->size += output.pos;
        if (ZSTD_isError(awaited))
            err = error_create("the zstd stream is corrupt (%s)", ZSTD_getErrorName(awaited));
        else if (awaited && input.pos == size && output.pos < STEP)
            err = error_create("the zstd stream is cut short");
        else
            err = check_size(out, limit);
    }
    ZSTD_freeDCtx(context);
    return err;
}
