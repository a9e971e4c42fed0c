// gzip streams, whole and in memory.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

bool gzip_detect(const void *data, size_t size);
// Appends every member's contents. More than `limit` bytes is refused without storing them.
MUST_CHECK struct error *gzip_inflate(const void *data, size_t size, size_t limit,
                                      struct buffer *out);
void gzip_deflate(const void *data, size_t size, struct buffer *out);
