#include "client/stack_walk.h"

// How many of the path's frames, from the root and above `sp`, still lead to the same callers.
static size_t count_intact(const struct walked_path *path, uint64_t sp)
{
    if (!path->count)
        return 0;
    const struct walked_frame *frame = path->frames + 1, *end = path->frames + path->count;
    for (; frame < end && frame->sp >= sp; frame++) {
        const struct walked_frame *caller = frame - 1;
        if (((const uint64_t *)caller->sp)[-1] != caller->key ||
            (frame->callers_bp && *frame->callers_bp != caller->bp))
            break;
    }
    return (size_t)(frame - path->frames);
}

static inline const struct ring_rule *find_rule(struct stack_walks *walks, struct ring_step *steps,
                                                uint64_t key)
{
    struct recent_rule *recent = &walks->recent[key % WALK_RECENT_RULES];
    if (__builtin_expect(recent->key != key, 0)) {
        if (!ring_step_find(steps, key, &recent->rule))
            return NULL;
        recent->key = key;
    }
    return &recent->rule;
}

// Moves `*at` from a frame to its caller, and notes in `frame` where that one's bp was.
static inline bool step(const struct ring_rule *rule, uint64_t top, struct walked_frame *frame,
                        struct walked_frame *at)
{
    uint64_t cfa = (rule->kind == RING_STEP_FROM_SP ? at->sp : at->bp) + rule->cfa_offset;
    if (cfa <= at->sp || cfa > top || cfa % 8)
        return false;
    if (rule->bp_offset) {
        uint64_t saved = cfa + (uint64_t)((int64_t)rule->bp_offset * 8);
        if (saved - at->sp >= cfa - at->sp)
            return false;
        frame->callers_bp = (const uint64_t *)saved;
        at->bp = *frame->callers_bp;
    }
    at->sp = cfa;
    at->key = ((const uint64_t *)cfa)[-1];
    return at->key && !(at->key & RING_KEY_IS_EXACT);
}

// Puts `count` fresh frames behind the path's first `kept`, and sends the keys that differ.
static void splice(struct walked_path *path, size_t kept, const struct walked_frame *fresh,
                   size_t count, struct ring_walk *walk)
{
    struct walked_frame *frame = path->frames + kept, *old_end = path->frames + path->count;
    for (; count && frame < old_end && frame->key == fresh[count - 1].key; frame++)
        *frame = fresh[--count];
    walk->kept = (uint16_t)(frame - path->frames);
    walk->count = (uint32_t)count;
    for (uint64_t *key = (uint64_t *)(walk + 1); count; frame++) {
        *frame = fresh[--count];
        *key++ = frame->key;
    }
    path->count = (size_t)(frame - path->frames);
}

bool stack_walk(struct stack_walks *walks, struct ring_step *steps, uint64_t list,
                const struct ring_stack *stack, const struct ring_saved_registers *registers,
                struct ring_walk *walk)
{
    if (walks->list != list) {
        for (size_t i = 0; i < WALK_RECENT_RULES; i++)
            walks->recent[i].key = 0;
        walks->list = list;
    }
    struct walked_path *path = &walks->paths[stack->mirror];
    const uint64_t top = stack->top;
    if (path->list != list || path->top != top) {
        path->count = 0;
        path->list = list;
        path->top = top;
    }
    const struct walked_frame *intact_end = path->frames + count_intact(path, registers->sp);
    struct walked_frame *fresh = walks->fresh, at = {registers->ip | RING_KEY_IS_EXACT,
                                                     registers->sp, registers->bp, NULL};
    for (;;) {
        while (intact_end > path->frames && intact_end[-1].sp < at.sp)
            intact_end--;
        if (intact_end > path->frames && intact_end[-1].sp == at.sp &&
            intact_end[-1].key == at.key && intact_end[-1].bp == at.bp)
            break;
        const struct ring_rule *rule = find_rule(walks, steps, at.key);
        if (!rule || fresh == walks->fresh + RING_DEEPEST_WALK)
            return false;
        *fresh++ = at;
        if (rule->kind == RING_STEP_ROOT) {
            intact_end = path->frames;
            break;
        }
        if (!step(rule, top, fresh - 1, &at))
            return false;
    }
    size_t kept = (size_t)(intact_end - path->frames), count = (size_t)(fresh - walks->fresh);
    if (kept + count > RING_DEEPEST_WALK)
        return false;
    walk->path = stack->mirror;
    splice(path, kept, walks->fresh, count, walk);
    return true;
}
