// Making a ring and handing it to the collector.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns the descriptor of a new ring, or -1.
int connect_create_ring(uint64_t size);

// Returns the mapped ring, or null if there is none or no collector took it. It waits for no
// reply and keeps no descriptor, so a program may close or reuse whichever it likes.
void *connect_to_collector(uint64_t size, uint32_t hello_flags, int owner_pid);

// Whether nothing listens where the collector did.
bool connect_is_refused(void);
