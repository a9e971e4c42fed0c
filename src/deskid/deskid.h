// From a sampled address to the instruction that spent the time.
//
// An interrupt is taken when the oldest instruction in flight retires, so the sampled address
// is that instruction's successor. The function is decoded from its entry to find everything
// that can precede the address. If that is several instructions, the sampled flags and
// registers rule out those that cannot have just run; unless one is left, the sample stays.
#pragma once

#include "base/map.h"
#include "deskid/evidence_x86_64.h"

// The decoded functions of one image. Zero it and set `image`.
struct deskid_table {
    struct image *image;
    struct map function_by_start, site_by_address;
    VECTOR(struct deskid_function *) functions;
    VECTOR(struct deskid_site) sites;
    VECTOR(struct deskid_candidate) candidates;
};

void deskid_table_destroy(struct deskid_table *table);

// Addresses are in their files' own terms.
struct deskid_sample {
    uint64_t address;
    const struct evidence *evidence; // null if the sample carries no registers
    struct deskid_table *caller;     // null if the calling frame is unknown
    uint64_t call_address;           // any byte of the call
};

enum deskid_move {
    DESKID_WITHIN,    // the leaf is `address`, which may be where it was
    DESKID_TO_CALLER, // the call had just finished: drop the leaf
    DESKID_TO_CALLEE, // a return had: the leaf is `callee_address`, called from `address`
};

struct deskid_result {
    enum deskid_move move;
    uint64_t address, callee_address;
    bool is_certain; // otherwise the sample counts as uncorrected
};

struct deskid_result deskid_correct(struct deskid_table *table, const struct deskid_sample *sample);

// Whether an instruction starts at `address`. `*is_known` is false outside every function.
bool deskid_is_boundary(struct deskid_table *table, uint64_t address, bool *is_known);
