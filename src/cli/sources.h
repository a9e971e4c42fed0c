// Reads what one operand names: a file, standard input or a URL.
#pragma once

#include "cli/request.h"

// `source` may end in @N, for dump N of a trace; `*dump` is then N, and otherwise stays.
MUST_CHECK struct error *sources_read(const struct request *request, const char *source,
                                      struct contents *contents, int64_t *dump);
