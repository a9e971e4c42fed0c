// The parts of the page's data that come from files other than the profile.
#pragma once

#include "base/json.h"
#include "report/machine_code.h"
#include "report/nodes.h"

// A frame is an index into the node table's `ids`. Both set, for each frame, one more than an
// index into what they return, or leave it 0.
json_t *page_sources(const struct view *view, const struct node_table *table, uint32_t *files,
                     uint32_t *lines);
// The index counts the instructions of all routines.
json_t *page_routines(const struct view *view, const struct node_table *table,
                      uint32_t *instructions);
