// Regular expressions, matched against bytes, anywhere in the text.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct pattern;

// With `whole`, it must match all of the text.
MUST_CHECK struct error *pattern_compile(const char *text, bool whole, struct pattern **pattern);
bool pattern_matches(struct pattern *pattern, const char *text);
// Whether some match was given up as too costly, and so wrongly reported as none.
MUST_CHECK struct error *pattern_check(const struct pattern *pattern);
void pattern_destroy(struct pattern *pattern);

#define AUTO_PATTERN __attribute__((cleanup(pattern_cleanup)))
void pattern_cleanup(struct pattern **pattern);
