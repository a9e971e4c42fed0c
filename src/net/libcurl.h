// libcurl, loaded only when it is needed: linking it would double the time of a small report.
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "base/error.h"

struct libcurl {
    CURL *(*create)(void);
    CURLcode (*set)(CURL *, CURLoption, ...);
    CURLcode (*get)(CURL *, CURLINFO, ...);
    CURLcode (*perform)(CURL *);
    void (*destroy)(CURL *);
};

MUST_CHECK struct error *libcurl_load(struct libcurl *curl);
// Performs a transfer that has been set up, and destroys it. Any status is success.
MUST_CHECK struct error *libcurl_finish(const struct libcurl *curl, CURL *transfer, size_t limit,
                                        struct buffer *body, long *status);
