// Applies a client's lists of loaded objects to its process's address space.
#pragma once

#include "record/recording.h"
#include "ring/reader.h"

// The previous list, against which the next one is compared. All zero is an empty one.
struct object_list {
    struct interner descriptions;
    VECTOR(struct mapped_code) ranges; // by description
};

// False if the record is malformed.
bool object_list_apply(struct object_list *list, struct process *process,
                       const struct ring_entry *entry);
void object_list_destroy(struct object_list *list);
