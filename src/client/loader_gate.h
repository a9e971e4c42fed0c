// dl_iterate_phdr, without a deadlock that the program would not have had alone.
//
// The loader holds its lock during the program's callbacks. If one waits for a lock that the
// sampled thread holds (an interpreter's, say), that thread must not wait for the loader. So the
// program's calls are counted, and ours is made only while none is under way.
#pragma once

#include <link.h>

typedef int loader_visitor(struct dl_phdr_info *info, size_t size, void *data);

// Call once, where dlsym may be called.
void loader_gate_start(void);
// Iterates, unless the program's own iterations keep the loader busy for some milliseconds.
void loader_gate_iterate(loader_visitor *visit, void *data);
// Iterates, however long that takes.
void loader_gate_iterate_regardless(loader_visitor *visit, void *data);
// Our dl_iterate_phdr.
int loader_gate_hook(loader_visitor *visit, void *data);
// Forgets the threads that a forked child does not have.
void loader_gate_reset(void);
