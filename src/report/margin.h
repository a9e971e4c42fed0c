// The figures that stand beside annotated code.
#pragma once

#include "report/error_bars.h"

struct figures {
    int64_t flat, cum;
    struct noise flat_noise, cum_noise;
};

// The figures of `count` groups of nodes, which the caller frees. A node in none has PROFILE_NONE.
// Nodes' own figures cannot be added up: a recursive stack passes through several of one function.
struct figures *figures_by_group(const struct graph *graph, const uint32_t *group_of_node,
                                 size_t count);
// A group for each node, at first none.
uint32_t *figures_new_groups(const struct graph *graph);

void margin_print_heading(const struct view *view, const char *title, const struct figures *figures,
                          struct buffer *out);
// The start of a line, whose colour stays on.
void margin_print(const struct view *view, const struct figures *figures, struct buffer *out);
size_t margin_width(const struct view *view);
