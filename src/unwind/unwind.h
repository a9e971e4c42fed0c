// Registers and stack bytes in, frames out. It reads nothing else of the target.
//
// A warm frame is one hash probe and one load from the stack. Preserved registers are not
// restored frame by frame: the rare rule that needs one looks back for where it was saved.
//
// A thread's next stack mostly ends as its last one did. So the words that led from each frame
// to its caller are kept, and once the walk meets a frame from which all of them still hold the
// same values, the rest is known. The result is the same as that of a full walk.
#pragma once

#include "unwind/rules.h"

// What is known about one code address of a process.
struct unwind_site {
    uint64_t key; // private to the cache
    struct unwind_rule rule;
    uint32_t tag; // whatever the resolver wants back for a frame here
};

enum unwind_answer {
    UNWIND_IS_CODE,
    UNWIND_NOT_CODE, // as far as is known now; not cached, and only a leaf gets its tag
};

// Fills in `rule` and `tag`. For a return address it is given the address before it.
typedef enum unwind_answer unwind_resolver(void *context, uint64_t address, bool is_return,
                                           struct unwind_site *site);

// The sites of one address space. Zero it and set the first two fields.
struct unwind_cache {
    unwind_resolver *resolve;
    void *context;
    struct unwind_site *slots;
    size_t mask, count;
    uint64_t generation;
};

// Forgets everything, as is needed when code is unmapped. The cache may be used again.
void unwind_cache_clear(struct unwind_cache *cache);

// A key is a return address, or with this bit an instruction's own.
#define UNWIND_KEY_IS_EXACT (UINT64_C(1) << 63)

// Null if it is not code. The pointer holds until the cache is used again.
const struct unwind_site *unwind_cache_site(struct unwind_cache *cache, uint64_t key);

struct unwind_frame {
    uint32_t tag;
    uint32_t note; // the caller's; it stays for as long as the frame does
    // The rest is the unwinder's.
    uint64_t key, sp;
    uint64_t bp;         // if it needs bp
    uint64_t bp_address; // where it saved its caller's bp, if that needs it
    uint8_t needs;       // what the walk from here takes from the frames inside this one
    uint8_t kind, cfa_register;
    int8_t saved_at[PRESERVED_COUNT];
};

// A thread's latest stack. All zero is an empty one.
struct unwind_path {
    VECTOR(struct unwind_frame) frames; // root first; never empty after a walk
    size_t kept;                        // how many of them the walk before had too
    bool is_whole;                      // the first frame is the thread's root
    uint64_t generation, stack_top;
};

// Replaces `path`. `registers` must include ip, which is an instruction's own address, and sp.
void unwind_stack(struct unwind_cache *cache, const struct machine_registers *registers,
                  const struct machine_stack *stack, struct unwind_path *path);
