// HTTP and HTTPS, through libcurl, which is loaded on first use: linking it would add
// milliseconds to every start.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct fetch_options {
    int64_t seconds; // asks a /debug/pprof handler to profile for so long; 0 leaves the URL alone
    int64_t timeout_seconds; // 0 for one that suits `seconds`
    size_t limit;
};

// A URL with one of our schemes, or HOST:PORT with or without a path.
bool fetch_is_url(const char *source);
// Anything but status 200 is an error. An empty path means Go's /debug/pprof/profile, and the
// scheme https+insecure skips the check of the certificate.
MUST_CHECK struct error *fetch_url(const char *source, const struct fetch_options *options,
                                   struct buffer *body);
// `source` without any user name and password, for messages. The caller frees it.
char *fetch_public_name(const char *source);
