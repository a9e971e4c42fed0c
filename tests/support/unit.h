// cmocka, and the headers that it needs before it.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define UNIT_TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_close(actual, expected, tolerance)                                                  \
    do {                                                                                           \
        double actual_ = (actual), expected_ = (expected);                                         \
        if (!(fabs(actual_ - expected_) <= (tolerance)))                                           \
            fail_msg("%s is %.12g, not %.12g", #actual, actual_, expected_);                       \
    } while (0)

// Destroys `err`.
static inline void assert_error(struct error *err, const char *expected_part)
{
    const char *message = err ? err->message : "no error";
    if (!strstr(message, expected_part))
        fail_msg("'%s' lacks '%s'", message, expected_part);
    error_destroy(err);
}

static inline void assert_ok(struct error *err)
{
    if (err)
        fail_msg("%s", err->message);
}
