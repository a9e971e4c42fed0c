// What /proc says about a process. Any of it may be gone, so nothing here is an error.
#pragma once

#include "record/catalog.h"

// Calls `visit` with each executable mapping, in address order. False if there was none.
bool proc_each_code_range(pid_t pid, void (*visit)(const struct code_range *range, void *context),
                          void *context);

struct resident_memory {
    uint64_t private_bytes; // neither file nor shared memory, and so not our ring
    uint64_t total_bytes;   // with files, but still without shared memory
};

bool proc_resident_memory(pid_t pid, struct resident_memory *memory);
