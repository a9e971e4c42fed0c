// Serves what dlsym allocates while the next allocator is being looked up. Blocks are zeroed
// and never reused. Each is pinned in the address filter, so its release takes the slow path.
#pragma once

#include <stdbool.h>
#include <stddef.h>

void *bootstrap_allocate(size_t size, size_t alignment);
bool bootstrap_owns(const void *block);
size_t bootstrap_size_of(const void *block);
