// Skid correction for profiles that other tools took with a timer.
#pragma once

#include "enrich/binaries.h"

// Whether this is such a profile: of CPU time, and not already corrected or exact.
bool enrich_skid_applies(const struct profile *profile);

// Moves each sample's leaf, and names it afresh. A profile that has been corrected is left as it
// is. These samples carry no registers, so a branch target with several ways in stays where it
// is, and an instruction that was resuming from a page fault is wrongly moved; the profile's
// health says so.
MUST_CHECK struct error *enrich_skid_correct(struct profile *profile, struct binaries *binaries);
