// Picks a reader by content and a writer by name.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/trace.h"

// All zero is the usual way.
struct read_options {
    bool skips_bad_lines; // of folded stacks; they are then counted in the profile's health
};

// What a file holds: one or the other.
struct contents {
    struct profile *profile;
    struct trace *trace;
};

void contents_destroy(struct contents *contents);

// Reads any format, gzipped or not. It empties `bytes`, to keep the peak of memory down.
// `name` is for messages.
MUST_CHECK struct error *formats_read(const char *name, struct buffer *bytes,
                                      const struct read_options *options,
                                      struct contents *contents);
// The same from a descriptor, from which a trace is read as a stream.
MUST_CHECK struct error *formats_read_fd(const char *name, int fd,
                                         const struct read_options *options,
                                         struct contents *contents);
// The trace that a profile would be written as.
MUST_CHECK struct error *formats_make_trace(const struct profile *profile, uint32_t column,
                                            struct trace **trace, struct buffer *left_out);

enum output_format {
    FORMAT_PPROF, // also for an extension that means nothing
    FORMAT_PLAIN_PPROF,
    FORMAT_FOLDED,
    FORMAT_SPEEDSCOPE,
    FORMAT_PERFETTO,
    FORMAT_UNWRITTEN, // an extension that promises something else
};

enum output_format formats_by_extension(const char *path);
// `column` matters to the formats that hold only one, or open on one. `left_out`, which may be
// null, gets what the format cannot hold.
MUST_CHECK struct error *formats_write(const struct profile *profile, enum output_format format,
                                       uint32_t column, struct buffer *out,
                                       struct buffer *left_out);

// Fails now if `path` names a format or a place that cannot be written.
MUST_CHECK struct error *formats_check_output(const char *path);
MUST_CHECK struct error *formats_write_file(const struct profile *profile, const char *path);
