// The dynamic symbol table of one loaded object, read and changed in place.
// Unlike dlsym, a look-up here searches no other object, allocates nothing and takes no lock.
#pragma once

#include <link.h>
#include <stdbool.h>

// What an entry of the dynamic section points to, or the number that it holds; 0 if it has none.
void *dynamic_symbols_table(const struct link_map *object, ElfW(Sxword) tag);
size_t dynamic_symbols_number(const struct link_map *object, ElfW(Sxword) tag);

// The object's own definition of `name`, or null.
ElfW(Sym) * dynamic_symbols_find(const struct link_map *object, const char *name);
// The first object that defines `name` at `address`, or null.
const struct link_map *dynamic_symbols_owner(const char *name, const void *address);

struct redirection {
    const char *name;
    const void *target;
    const void *original; // only the name's versions that are at this address change; null for all
};

// Makes every later look-up of these names in `object` yield the targets. Calls that are already
// bound stay as they are. False if the table cannot be made writable.
bool dynamic_symbols_redirect(const struct link_map *object, const struct redirection *redirections,
                              size_t count);
