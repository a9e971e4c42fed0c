// The functions that a JIT compiler has announced, each with when it appeared. One lasts until
// another takes its addresses. It does no I/O. All zero is an empty history.
#pragma once

#include "base/interner.h"
#include "base/map.h"
#include "binary/jit_files.h"

struct jit_function {
    uint64_t start, end;
    int64_t earliest_ns, latest_ns; // it appeared between these two
    uint32_t name;                  // in `names`
    uint32_t origin;                // its own index, or that of the code that moved here
    bool is_told_by_name;           // whatever has this name was compiled from the same source
};

struct jit_functions {
    VECTOR(struct jit_function) list;
    struct interner names;
    struct map newest_by_page; // of `links`
    VECTOR(struct jit_link) links;
};

// The two times serve if the announcement has none.
void jit_functions_add(struct jit_functions *functions, const struct jit_announcement *announcement,
                       int64_t earliest_ns, int64_t latest_ns);

// The function at `address` at that moment; or with a time of 0, the only one that ever was there.
// If the result is null, `*is_unannounced` says whether that is for want of any candidate.
const struct jit_function *jit_functions_find(const struct jit_functions *functions,
                                              uint64_t address, int64_t time_ns,
                                              bool *is_unannounced);
void jit_functions_destroy(struct jit_functions *functions);
