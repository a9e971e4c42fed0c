// Standard output and standard error.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "report/options.h"

// What trueprof exits with when it fails, as pprof does.
enum {
    EXIT_TROUBLE = 2
};

struct terminal console_terminal(int fd);
MUST_CHECK struct error *console_print(const struct buffer *text);
void console_remark(const struct buffer *text);
// One line on standard error, behind our name.
PRINTF_LIKE(1) void console_note(const char *format, ...);
// On a terminal, a line that the next output of any kind replaces.
PRINTF_LIKE(1) void console_progress(const char *format, ...);
// Prints `err` if it is one, destroys it, and returns the exit status for it.
int console_conclude(struct error *err);
