// Carries a walk on past the end of the stack copy, with the return addresses that the kernel
// found by following frame pointers.
#pragma once

#include "unwind/unwind.h"

// `chain[0]` is the sampled address, and each later entry comes from one more link, starting at
// the sampled bp. Frames are added to the root end of a path that is not whole, for as long as
// their unwind rules confirm that they keep a frame pointer.
void frame_chain_splice(struct unwind_cache *cache, const struct machine_registers *registers,
                        const struct machine_stack *stack, const uint64_t *chain,
                        size_t chain_count, struct unwind_path *path);
