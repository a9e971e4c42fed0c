// Posts a protobuf message, with credentials that never pass through a command line.
#pragma once

#include "net/libcurl.h"

// All zero is none.
struct credentials {
    char *user, *password, *token, *tenant;
};

// Takes TRUEPROF_PUSH_USER, _PASSWORD, _TOKEN and _TENANT out of the environment, so that a
// launched program does not get them. Lines of NAME=value in the file `path`, if any, override
// them.
MUST_CHECK struct error *credentials_read(struct credentials *credentials, const char *path);
void credentials_destroy(struct credentials *credentials);

// An error with a `*status` of 0 means that there was no reply. Redirects are not followed.
MUST_CHECK struct error *post_message(const struct libcurl *curl, const char *url,
                                      const struct credentials *credentials, const void *data,
                                      size_t size, long *status);
