// Accounts for the processes that a recording could not follow. All zero is an empty account.
//
// Clients count the programs that they start, and each program that has our client says hello; the
// difference went unseen. A forked child says nothing until its first sample, but holds its
// parent's ring, so one that is still running shows as a ring that cannot be sealed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct lineage {
    uint64_t begun, failed, arrived;
    uint64_t begun_lately, begun_long_ago; // as of the last two calls to lineage_age
    VECTOR(int) inherited_rings;
};

// Call it about twice a second.
void lineage_age(struct lineage *lineage);
// Until the end, programs that have only just begun are given time to arrive.
uint64_t lineage_count_unfollowed(const struct lineage *lineage, bool is_final);

// Takes over the descriptor of a ring that neither its process nor we have mapped any longer.
void lineage_watch_ring(struct lineage *lineage, int fd);
// A lower bound on the forked children that are running and have not said hello.
uint64_t lineage_count_silent(struct lineage *lineage);
void lineage_destroy(struct lineage *lineage);
