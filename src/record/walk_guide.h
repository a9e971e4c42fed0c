// The collector's side of ring/steps.h: lends one client its rules, and takes its walks.
#pragma once

#include "record/address_space.h"
#include "record/call_tree.h"
#include "ring/reader.h"

// All zero before the client's first list of objects.
struct walk_guide {
    uint64_t lists;
    uint64_t generation; // of the unwinder's cache, whose rules the table has
    bool is_lending, has_lent;
    VECTOR(uint32_t) paths[RING_MIRRORS]; // the nodes of each one's frames, root first
    struct recent_call *recent;
};

// Call after applying each of the client's lists; until the first call, it never walks.
void walk_guide_take_list(struct walk_guide *guide, struct ring_reader *ring,
                          struct unwind_cache *cache);
// Lends the rules of the frames that are new in a path which has just been unwound.
void walk_guide_lend(struct walk_guide *guide, struct ring_reader *ring, struct unwind_cache *cache,
                     const struct unwind_path *path);
// Finds the node of a walk's stack, without our own frames. `keys` are the `size` bytes that
// follow the walk. False if it is malformed.
bool walk_guide_follow(struct walk_guide *guide, struct address_space *space,
                       struct call_tree *tree, const struct ring_walk *walk,
                       const unsigned char *keys, size_t size, uint32_t *node);
void walk_guide_destroy(struct walk_guide *guide);
