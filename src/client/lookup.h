// Where the program's calls lead. All of these may call dlsym, and leave a dlerror.
#pragma once

#include <link.h>
#include <stdbool.h>

// Whether the client was loaded into a running process, and so stands in front of nothing.
bool lookup_is_late(void);
// The first object that defines `name`, or null.
const struct link_map *lookup_first_definer(const char *name);
// What a call to `name` is bound to, and the object that defines it. Null if nothing does.
void *lookup_bound(const char *name, const struct link_map **owner);
// What the program would have called without us.
void *lookup_next(const char *name);
