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

static inline uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t place)
{
    uint64_t key = map_key_of_pair(parent, place);
    uint32_t node = map_get(&tree->index_by_call, key);
    if (__builtin_expect(node == MAP_NONE, 0)) {
        node = (uint32_t)VECTOR_PUSH(&tree->nodes, {parent, place});
        map_put(&tree->index_by_call, key, node);
    }
    return node;
}

static inline void call_tree_destroy(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    map_destroy(&tree->index_by_call);
}
