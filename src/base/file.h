// Whole-file reading, and writing that never leaves half a file.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

// Appends the contents of `path`, which may be a pipe. More than `limit` bytes is an error.
MUST_CHECK struct error *file_read(const char *path, size_t limit, struct buffer *out);
// The same from an open descriptor; `name` is for messages.
MUST_CHECK struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *out);
// For files whose absence is ordinary, such as those in /proc. Replaces `out`.
bool file_try_read(const char *path, struct buffer *out);

// Writes beside `path` and renames into place, so an earlier file survives any failure.
// A symbolic link is followed, and a device or pipe is written directly.
MUST_CHECK struct error *file_replace(const char *path, const void *data, size_t size);
// Adds to a regular file. After a failure it is as long as before.
MUST_CHECK struct error *file_append(const char *path, const void *data, size_t size);
// Fails now for the reasons for which file_replace would fail later. Changes nothing.
MUST_CHECK struct error *file_check_replaceable(const char *path);

bool file_write_all(int fd, const void *data, size_t size);
