// Errors are returned objects: null is success, and anything else is the caller's to pass on
// or destroy. A message names the file and the cause, and may hold text from the input.
#pragma once

#include "base/cleanup.h"

struct error {
    char *message;
    int system_code; // an errno value, or 0
};

#define RETURNS_ERROR __attribute__((warn_unused_result, returns_nonnull))

RETURNS_ERROR PRINTF_LIKE(1) struct error *error_create(const char *format, ...);
// Appends ": " and the description of errno.
RETURNS_ERROR PRINTF_LIKE(1) struct error *error_from_errno(const char *format, ...);
// Puts context and ": " in front of the message. Null passes through.
MUST_CHECK PRINTF_LIKE(2) struct error *error_wrap(struct error *err, const char *format, ...);
void error_destroy(struct error *err);

// Returns from the calling function if `call` fails.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)
