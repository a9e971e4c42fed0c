// Follows the calling thread's return addresses by the rules of ring/steps.h.
//
// It reads only what a copy of the stack would, whatever the table holds, and gives up at the
// first frame that has no rule. A frame's key, sp and bp decide all that lies outside it, so once
// the walk meets a frame of the last one whose callers' words have not changed, it is done.
#pragma once

#include "ring/records.h"
#include "ring/steps.h"

struct walked_frame {
    uint64_t key, sp, bp;
    const uint64_t *callers_bp; // where it saved that, or null
};

enum {
    WALK_RECENT_RULES = 512
};

// All zero before the first walk.
struct stack_walks {
    uint64_t list; // for which the recent rules hold
    // The shared table is sparse, so that most of a look into it is a wait for the TLB.
    struct recent_rule {
        uint64_t key;
        struct ring_rule rule;
    } recent[WALK_RECENT_RULES];
    struct walked_path {
        uint64_t list, top;
        size_t count;
        struct walked_frame frames[RING_DEEPEST_WALK]; // root first
    } paths[RING_MIRRORS];
    struct walked_frame fresh[RING_DEEPEST_WALK]; // leaf first
};

// Walks `stack`, which must have a mirror, by the rules for this `list` of objects. It writes
// `*walk` and at most a key for each word of the stack behind it, and the record must then be
// committed. False, with nothing changed, if the stack has to be copied.
bool stack_walk(struct stack_walks *walks, struct ring_step *steps, uint64_t list,
                const struct ring_stack *stack, const struct ring_saved_registers *registers,
                struct ring_walk *walk);
