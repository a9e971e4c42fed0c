// A trace as an SQLite database in memory, with trace_processor's tables and columns.
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "profile/trace.h"

MUST_CHECK struct error *database_create(const struct trace *trace, sqlite3 **database);
// Appends what a database file would hold.
void database_serialize(sqlite3 *database, struct buffer *out);
void database_cleanup(sqlite3 **database);
