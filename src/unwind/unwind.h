// Registers and stack bytes in, frames out. It reads nothing else of the target.
//
// A warm frame is one hash probe and one load from the stack. Preserved registers are not
// restored frame by frame: the rare rule that needs one looks back for where it was saved.
#pragma once

#include "unwind/rules.h"

enum {
    UNWIND_MAX_FRAMES = 1 << 17
};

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
};

// Forgets everything, as is needed when code is unmapped. The cache may be used again.
void unwind_cache_clear(struct unwind_cache *cache);

struct unwind_frame {
    uint64_t cfa;
    int8_t saved_at[PRESERVED_COUNT];
};

// Room for results; one serves any number of calls.
struct unwind_result {
    size_t count;
    uint32_t tags[UNWIND_MAX_FRAMES]; // leaf first
    struct unwind_frame frames[UNWIND_MAX_FRAMES];
};

// `registers` must include ip, which is an instruction's own address, and sp.
// Returns whether the thread's root was reached. There is always at least one frame.
bool unwind_stack(struct unwind_cache *cache, const struct machine_registers *registers,
                  const struct machine_stack *stack, struct unwind_result *result);
