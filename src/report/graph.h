// A view's nodes with their figures, trimmed and ordered as pprof does it.
//
// flat goes to a sample's innermost node, and cum once to each distinct node in it. Neither
// depends on trimming, so they are summed once; edges do, and are summed afterwards, on demand.
#pragma once

#include "report/nodes.h"

struct node {
    int64_t flat, cum;
    bool is_kept; // edges pass over nodes that are not
    bool may_be_inlined;
    char *label; // made on demand
};

struct edge {
    uint32_t caller, callee;
    int64_t weight;
    bool is_inline;   // on every use
    bool is_residual; // on some use, it passes over trimmed nodes
    uint32_t last_sample;
};

struct graph {
    struct view *view;
    struct node_table table;
    struct node *nodes;
    VECTOR(uint32_t) shown; // in order
    VECTOR(struct edge) edges;
    size_t dropped_nodes, untrimmed_nodes, dropped_edges;
    int64_t node_cutoff, edge_cutoff;
};

// Sums the figures, drops the nodes below the view's fraction, and sorts the rest.
void graph_build(struct graph *graph, struct view *view, bool by_module);
// Keeps the first `count` nodes; 0 keeps all.
void graph_keep_first(struct graph *graph, size_t count);
// Sums the edges that touch a node for which `wanted` is true, or all if it is null,
// and drops those below the view's fraction.
void graph_add_edges(struct graph *graph, const bool *wanted);
void graph_destroy(struct graph *graph);

const char *graph_label(struct graph *graph, uint32_t node);
// Settles the view's unit to suit the nodes that are shown.
void graph_choose_unit(struct graph *graph);
// The header, and what trimming left out.
void graph_print_legend(const struct graph *graph, struct buffer *out);
