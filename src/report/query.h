// Runs SQL, and prints what its last statement with columns returns.
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "report/options.h"

// A table for a terminal, JSON if asked, and otherwise CSV as trace_processor prints it.
MUST_CHECK struct error *report_query(sqlite3 *database, const char *sql,
                                      const struct report_options *options, struct buffer *out);
