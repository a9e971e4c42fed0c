// The 95% intervals of a graph's figures. All zero means that none were asked for.
#pragma once

#include "profile/noise.h"
#include "report/graph.h"

struct error_bars {
    struct interval *flat, *cum; // by node
};

// Does nothing without --errors.
void error_bars_find(struct error_bars *bars, const struct graph *graph);
void error_bars_destroy(struct error_bars *bars);

enum {
    ERROR_BAR_WIDTH = 22
};

// "[LOW, HIGH]". The caller frees it.
char *error_bar_text(const struct view *view, struct interval interval);
// " [LOW, HIGH]", padded to ERROR_BAR_WIDTH.
void error_bar_print(const struct view *view, struct interval interval, struct buffer *out);
