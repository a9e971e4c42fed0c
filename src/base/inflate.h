// Streams that are compressed by zlib or zstd, whole and in memory.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Both append, and refuse to make more than `limit` bytes. The first takes gzip too.
MUST_CHECK struct error *zlib_inflate(const void *data, size_t size, size_t limit,
                                      struct buffer *out);
MUST_CHECK struct error *zstd_inflate(const void *data, size_t size, size_t limit,
                                      struct buffer *out);
