// Adds profiles up, as pprof does. Entities are the same if these are:
//
//   mapping   its size in pages, its file offset, and its build ID or else its file
//   function  its name, linkage name, file and start line
//   location  its mapping, its distance from that mapping's start, and its lines
//   sample    its locations and its labels
//
// So runs of one binary line up wherever it was loaded. Nothing is rescaled for another period.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "profile/profile.h"

// All zero is a merger of nothing.
struct merger {
    struct profile *sum;
    struct interner mapping_keys, function_keys, location_keys;
    struct map sample_by_hash;
    bool has_mixed_periods;
};

// Only sample types that every profile has survive, each in the finest unit that any uses.
// It may change `source`, and keeps nothing of it.
MUST_CHECK struct error *merger_add(struct merger *merger, struct profile *source);
// The sum, without samples that are zero throughout, for the caller to destroy.
struct profile *merger_finish(struct merger *merger);
void merger_destroy(struct merger *merger);

// Gives both profiles the same sample types and units.
MUST_CHECK struct error *merge_align_types(struct profile *first, struct profile *second);
