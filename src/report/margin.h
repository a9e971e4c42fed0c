// The figures that stand beside annotated code.
#pragma once

#include "report/error_bars.h"

struct figures {
    int64_t flat, cum;
    struct noise flat_noise, cum_noise;
};

struct figures figures_of(const struct graph *graph, const struct error_bars *bars, uint32_t node);
void figures_add(struct figures *sum, const struct figures *more);

void margin_print_heading(const struct view *view, const char *title, const struct figures *figures,
                          struct buffer *out);
// The start of a line, whose colour stays on.
void margin_print(const struct view *view, const struct figures *figures, struct buffer *out);
size_t margin_width(const struct view *view);
