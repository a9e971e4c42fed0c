// Names another tool's addresses from the binaries on this machine.
#pragma once

#include "enrich/binaries.h"

// A mapping that has names already is left alone unless `forces`. Appends a line to `remarks` for
// each binary that could not be used, or could not be checked.
void local_symbols_apply(struct profile *profile, struct binaries *binaries, bool forces,
                         struct buffer *remarks);
