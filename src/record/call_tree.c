#include "record/call_tree.h"

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t place)
{
    uint64_t key = map_key_of_pair(parent, place);
    uint32_t node = map_get(&tree->index_by_call, key);
    if (node == MAP_NONE) {
        node = (uint32_t)VECTOR_PUSH(&tree->nodes, {parent, place});
        map_put(&tree->index_by_call, key, node);
    }
    return node;
}

uint32_t call_tree_add(struct call_tree *tree, struct call_path *recent, const uint32_t *places,
                       size_t count)
{
    size_t shared = 0, limit = count < recent->steps.count ? count : recent->steps.count;
    while (shared < limit && recent->steps.items[shared].place == places[count - 1 - shared])
        shared++;
    uint32_t node = shared ? recent->steps.items[shared - 1].node : CALL_TREE_ROOT;
    if (shared == count)
        return node;

    recent->steps.count = shared;
    struct call_step *step = VECTOR_EXTEND(&recent->steps, count - shared);
    for (size_t i = count - shared; i-- > 0; step++) {
        node = call_tree_child(tree, node, places[i]);
        *step = (struct call_step){places[i], node};
    }
    return node;
}

void call_tree_destroy(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    map_destroy(&tree->index_by_call);
}
