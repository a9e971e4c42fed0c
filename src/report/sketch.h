// Chooses what a picture of a graph shows, as pprof does: the nodes that tell most about how
// the cost divides, a few tags for each, and no edge that others already imply.
#pragma once

#include "report/graph.h"

enum {
    SKETCH_TAGS_FOR_A_NODE = 4
};

struct node_tag {
    uint32_t node;
    string_id text; // the sample's text labels and block size
    bool is_size;
    int64_t flat, cum;
};

struct sketch {
    VECTOR(struct node_tag) tags; // by node, and then largest first
};

// Narrows and reorders the graph's nodes, and gives it its edges, heaviest first.
void sketch_make(struct sketch *sketch, struct graph *graph);
void sketch_destroy(struct sketch *sketch);
