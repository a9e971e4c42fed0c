// A view's nodes with their figures, trimmed and ordered as pprof does it.
//
// flat goes to a sample's innermost node, and cum once to each distinct node in it. Neither
// depends on trimming, so they are summed once; edges do, and are summed afterwards, on demand.
#pragma once

#include "report/nodes.h"

struct node {
    int64_t flat, cum;
    int64_t flat_divisor, cum_divisor; // with -mean
    int64_t rank;                      // what it is sorted by
    bool is_kept;                      // edges pass over nodes that are not
    bool may_be_inlined;
    char *label; // made on demand
};

// The figures that are printed. Order and trimming go by the plain sums.
static inline int64_t node_flat(const struct node *node)
{
    return value_mean(node->flat, node->flat_divisor);
}

static inline int64_t node_cum(const struct node *node)
{
    return value_mean(node->cum, node->cum_divisor);
}

enum {
    GRAPH_USUAL_NODES = 80
};

struct edge {
    uint32_t caller, callee;
    int64_t weight, divisor;
    bool is_inline;   // on every use
    bool is_residual; // on some use, it passes over trimmed nodes
    uint32_t last_sample;
    struct noise noise;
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
// With `is_ranked`, by the ranks that the caller has set.
void graph_sort(struct graph *graph, bool is_ranked);
void graph_destroy(struct graph *graph);

struct real_sum {
    double flat, cum;
};

// Sums any number that each sample has into one for each node. The caller frees the result.
struct real_sum *graph_sum_reals(const struct graph *graph, const double *by_sample);

// Sums the edges that touch a node for which `wanted` is true, or all if it is null.
void graph_add_edges(struct graph *graph, const bool *wanted);
// Drops those below the view's fraction.
void graph_trim_edges(struct graph *graph);
void graph_sort_edges(struct graph *graph);

// The edges of node i are edges[first[i]] up to edges[first[i + 1]], in the graph's order.
struct edge_index {
    uint32_t *first, *edges;
};

struct edge_index graph_index_edges(const struct graph *graph, bool by_callee);
void edge_index_destroy(struct edge_index *index);

const char *graph_label(struct graph *graph, uint32_t node);
// Settles the view's unit to suit the nodes that are shown.
void graph_choose_unit(struct graph *graph);
// The header, and what trimming left out.
void graph_print_legend(const struct graph *graph, bool is_for_picture, struct buffer *out);
