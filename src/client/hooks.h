// What the hooks need done at the start. The hooks themselves are declared by libc.
#pragma once

#include <link.h>
#include <stdbool.h>

// Points libc's own allocator symbols at hooks that forward to libc_allocator. A library opened
// with RTLD_DEEPBIND finds libc before us, as does dlsym on libc's handle; its frees would
// otherwise pass unseen and fake a leak. Unlike patching its GOT afterwards, this covers its
// constructors too, and leaves dlopen alone.
bool hooks_redirect_libc(const struct link_map *libc);

// Each adds its hooks to the diversions, for attaching.
void hooks_divert(void);
void hooks_cxx_divert(void);
void hooks_exec_divert(void);
void hooks_named_divert(void);

void hooks_exec_resolve(void);
// Finds each next operator new and delete. It may leave a dlerror.
void hooks_cxx_resolve(void);
// Finds out which of them need counting. The allocator must be ready.
void hooks_cxx_probe(void);
