// Perfetto traces: heapprofd's dumps and traced_perf's samples, among packets of any other kind.
#pragma once

#include "base/error.h"
#include "profile/trace.h"

// `head` is the start of a file, or all of it.
bool perfetto_detect(const void *head, size_t size);
// Reads what is in `head`, and then, unless `fd` is negative, the rest of the file from there.
// It keeps only profiles, so the file may be of any size. It uses `head` as its window.
MUST_CHECK struct error *perfetto_read(struct buffer *head, int fd, struct trace **trace);

// Writes profiles one after another, as the dumps, or the windows of time, of one trace.
struct perfetto_writer;

// With `uses_own_clocks`, trace time is this machine's time since boot, so that the result can be
// joined to a system trace. Otherwise it starts with the first profile.
struct perfetto_writer *perfetto_writer_create(bool uses_own_clocks);
// A `column` of the peak makes it a dump at the maximum. `left_out`, which may be null, gets what
// a trace cannot hold, as "a; b".
void perfetto_writer_add(struct perfetto_writer *writer, const struct profile *profile,
                         uint32_t column, struct buffer *out, struct buffer *left_out);
void perfetto_writer_cleanup(struct perfetto_writer **writer);
