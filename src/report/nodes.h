// What a report's rows are: each line of each location belongs to one node, and the
// granularity decides which of them share one.
#pragma once

#include "report/view.h"

// A node is its printed fields. Those that the granularity leaves out are zero.
struct node_key {
    uint64_t address;
    int64_t line, column, start_line;
    string_id name, file, module, padding;
};

struct node_table {
    struct interner keys;
    // The nodes of location i, innermost first, are ids[first[i]] up to ids[first[i + 1]].
    uint32_t *first, *ids;
};

// With `by_module`, functions of one name in different binaries or at different lines stay apart.
void node_table_build(struct node_table *table, const struct view *view, bool by_module);
void node_table_destroy(struct node_table *table);

static inline const struct node_key *node_table_key(const struct node_table *table, uint32_t id)
{
    return interner_get(&table->keys, id);
}

// The caller frees it.
char *node_label(const struct view *view, const struct node_key *key);
