// Every stack of a recording, as a tree of calls. A stack is its leaf node.
// All zero is an empty tree.
#pragma once

#include "base/map.h"
#include "base/vector.h"

// The parent of outermost frames, and so the empty stack.
#define CALL_TREE_ROOT UINT32_MAX

struct call_node {
    uint32_t parent, place;
};

struct call_tree {
    VECTOR(struct call_node) nodes;
    struct map index_by_call;
};

struct call_step {
    uint32_t place, node;
};

// A thread's previous stack, root first. The next one mostly starts the same way.
struct call_path {
    VECTOR(struct call_step) steps;
};

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t place);
// `places` is leaf first.
uint32_t call_tree_add(struct call_tree *tree, struct call_path *recent, const uint32_t *places,
                       size_t count);
void call_tree_destroy(struct call_tree *tree);
