// pprof's interactive prompt.
#pragma once

#include "cli/inputs.h"

// Returns at `quit` or the end of input. Piped commands that fail make it an error.
MUST_CHECK struct error *prompt_run(struct inputs *inputs, struct request *request);
