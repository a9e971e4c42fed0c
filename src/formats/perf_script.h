// The text that `perf script` prints, with or without call chains.
#pragma once

#include "formats/legacy.h"

// Whether the line is the heading of a sample.
bool perf_script_detect(const char *line);
// Each event gets a column of samples and, if it has periods, one of their sum.
text_reader perf_script_read;
