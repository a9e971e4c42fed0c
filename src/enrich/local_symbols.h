// Names another tool's addresses from the binaries on this machine.
#pragma once

#include "enrich/binaries.h"

// Which mappings are named.
enum naming {
    NAME_WHAT_HAS_NONE,
    NAME_WHAT_LACKS_LINES,
    NAME_ALL_AFRESH
};

// Returns how many locations got new names. Appends a line to `remarks` for each binary that could
// not be used, or could not be checked.
size_t local_symbols_apply(struct profile *profile, struct binaries *binaries, enum naming naming,
                           struct buffer *remarks);
