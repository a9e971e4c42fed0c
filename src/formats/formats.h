// Picks a reader by content and a writer by name.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

// Reads any format, gzipped or not. It empties `bytes`, to keep the peak of memory down.
// `name` is for messages.
MUST_CHECK struct error *formats_read(const char *name, struct buffer *bytes,
                                      struct profile **profile);

// Fails if `path` names a format that cannot be written. An unknown extension means pprof.
MUST_CHECK struct error *formats_check_output(const char *path);
MUST_CHECK struct error *formats_write_file(const struct profile *profile, const char *path);
