// pprof's protobuf, not compressed.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

// Fills an empty profile. It accepts and refuses what pprof does; an error gives the offset.
MUST_CHECK struct error *pprof_read(const void *data, size_t size, struct profile *profile);
void pprof_write(const struct profile *profile, struct buffer *out);
