// The source files that a profile names, as -source_path and -trim_path relocate them.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "report/options.h"

// `path` as reports print it. The caller frees it.
char *source_files_shown_path(const struct report_options *options, const char *path);
// Where the file with that shown path is, for the caller to free; or null.
char *source_files_find(const struct report_options *options, const char *path);
// Reads the file with that shown path. The error says where it was sought.
MUST_CHECK struct error *source_files_read(const struct report_options *options, const char *path,
                                           struct buffer *text);
