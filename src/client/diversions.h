// Puts hooks in the way of a program that is already running, and takes them out again.
//
// Calls that are bound go through GOT slots, which are patched. Those that are not yet, in lazy
// slots and in libraries loaded later, are looked up in the owner's dynamic symbols, which are
// redirected. A thread may be inside a hook, or hold its address, long after it has been taken
// out, so hooks must work for ever.
//
// Everything here needs the loader locked.
#pragma once

#include <link.h>
#include <stdbool.h>

// Diverts what calls to `name` are bound to, if anything defines it.
void diversions_add(const char *name, const void *hook);
// Diverts one object's definition, unless that has been added already.
void diversions_add_in(const struct link_map *owner, const char *name, const void *hook);
// Whether someone else, such as another copy of the client, has redirected `name`.
bool diversions_are_taken(const char *name);

// False if some could not be made; those that were stay.
bool diversions_apply(void);
// Also forgets them.
void diversions_undo(void);
