#include "record/walk_guide.h"

#include "base/memory.h"

// NOLINTNEXTLINE(misc-redundant-expression): the two layers may not include each other
_Static_assert(RING_KEY_IS_EXACT == UNWIND_KEY_IS_EXACT, "both sides name a site alike");

// One small probe for a frame, in place of one in the unwinder's cache and one in the tree.
enum {
    RECENT_BITS = 11
};

struct recent_call {
    uint64_t key;
    uint32_t parent, node;
};

static void forget_calls(struct walk_guide *guide)
{
    free(guide->recent);
    guide->recent = NULL;
}

void walk_guide_take_list(struct walk_guide *guide, struct ring_reader *ring,
                          struct unwind_cache *cache)
{
    if (!ring->steps)
        return;
    if (guide->generation != cache->generation) {
        if (guide->has_lent)
            memset(ring->steps, 0, RING_STEPS_SIZE);
        // So that every frame of the next path is new, and is lent.
        unwind_cache_clear(cache);
        guide->generation = cache->generation;
        guide->has_lent = false;
        forget_calls(guide);
    }
    guide->is_lending = true;
    atomic_store_explicit(&ring->header->steps_hold_for, ++guide->lists, memory_order_release);
}

// Guesses, expressions and rules that need other registers stay with the collector.
static bool simplify(const struct unwind_rule *rule, struct ring_rule *simple)
{
    *simple = (struct ring_rule){.kind = RING_STEP_ROOT};
    if (rule->kind >= UNWIND_ROOT)
        return true;
    bool is_from_bp = rule->kind == UNWIND_FROM_REGISTER && rule->cfa_register == REGISTER_BP;
    if ((rule->kind != UNWIND_FROM_SP && !is_from_bp) || (uint64_t)rule->cfa_offset > UINT32_MAX)
        return false;
    *simple = (struct ring_rule){
        (uint32_t)rule->cfa_offset,
        rule->saved_at[machine_preserved_index(REGISTER_BP)],
        is_from_bp ? RING_STEP_FROM_BP : RING_STEP_FROM_SP,
    };
    return true;
}

void walk_guide_lend(struct walk_guide *guide, struct ring_reader *ring, struct unwind_cache *cache,
                     const struct unwind_path *path)
{
    // Code was unmapped without the loader's knowledge. The client may be reading the table.
    if (guide->is_lending && guide->generation != cache->generation) {
        guide->is_lending = false;
        ring->header->steps_hold_for = 0;
    }
    for (size_t i = path->kept; guide->is_lending && i < path->frames.count; i++) {
        const struct unwind_frame *frame = &path->frames.items[i];
        const struct unwind_site *site =
            frame->kind == UNWIND_EXPRESSION ? NULL : unwind_cache_site(cache, frame->key);
        struct ring_rule rule;
        if (site && simplify(&site->rule, &rule)) {
            ring_step_add(ring->steps, frame->key, rule);
            guide->has_lent = true;
        }
    }
}

static inline uint32_t child_of(struct walk_guide *guide, struct address_space *space,
                                struct call_tree *tree, uint32_t parent, uint64_t key)
{
    struct recent_call *call =
        &guide->recent[(key + ((uint64_t)parent << 24)) * HASH_GOLDEN >> (64 - RECENT_BITS)];
    if (__builtin_expect(call->key != key || call->parent != parent, 0)) {
        uint32_t tag = address_space_tag_of_key(space, key);
        *call = (struct recent_call){
            key, parent, tag == ADDRESS_SPACE_HIDDEN ? parent : call_tree_child(tree, parent, tag)};
    }
    return call->node;
}

bool walk_guide_follow(struct walk_guide *guide, struct address_space *space,
                       struct call_tree *tree, const struct ring_walk *walk,
                       const unsigned char *keys, size_t size, uint32_t *node)
{
    if (!guide->lists || walk->path >= RING_MIRRORS || size != walk->count * sizeof(uint64_t) ||
        walk->kept > guide->paths[walk->path].count ||
        (size_t)walk->kept + walk->count - 1 >= RING_DEEPEST_WALK)
        return false;
    if (!guide->recent)
        guide->recent = NEW_ARRAY(struct recent_call, 1 << RECENT_BITS);
    __auto_type path = &guide->paths[walk->path];
    path->count = walk->kept;
    uint32_t leaf = walk->kept ? path->items[walk->kept - 1] : CALL_TREE_ROOT;
    for (uint32_t *nodes = VECTOR_EXTEND(path, walk->count), i = 0; i < walk->count; i++) {
        uint64_t key;
        memcpy(&key, keys + i * sizeof key, sizeof key);
        if (!key)
            return false;
        nodes[i] = leaf = child_of(guide, space, tree, leaf, key);
    }
    *node = leaf;
    return true;
}

void walk_guide_destroy(struct walk_guide *guide)
{
    forget_calls(guide);
    for (size_t i = 0; i < RING_MIRRORS; i++)
        VECTOR_FREE(&guide->paths[i]);
}
