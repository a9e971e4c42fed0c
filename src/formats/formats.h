// Picks a reader by content and a writer by name.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

// All zero is the usual way.
struct read_options {
    bool skips_bad_lines; // of folded stacks; they are then counted in the profile's health
};

// Reads any format, gzipped or not. It empties `bytes`, to keep the peak of memory down.
// `name` is for messages.
MUST_CHECK struct error *formats_read(const char *name, struct buffer *bytes,
                                      const struct read_options *options, struct profile **profile);

enum output_format {
    FORMAT_PPROF, // also for an extension that means nothing
    FORMAT_PLAIN_PPROF,
    FORMAT_FOLDED,
    FORMAT_SPEEDSCOPE,
    FORMAT_UNWRITTEN, // an extension that promises something else
};

enum output_format formats_by_extension(const char *path);
// `column` matters to the formats that hold only one, or open on one.
MUST_CHECK struct error *formats_write(const struct profile *profile, enum output_format format,
                                       uint32_t column, struct buffer *out);

// Fails now if `path` names a format or a place that cannot be written.
MUST_CHECK struct error *formats_check_output(const char *path);
MUST_CHECK struct error *formats_write_file(const struct profile *profile, const char *path);
