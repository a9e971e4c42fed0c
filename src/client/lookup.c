#include "client/lookup.h"

#include <dlfcn.h>
#include <stddef.h>

#include "client/dynamic_symbols.h"

static bool is_ours(const struct link_map *object)
{
    return object && object->l_ld == _DYNAMIC;
}

const struct link_map *lookup_first_definer(const char *name)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !dynamic_symbols_find(object, name))
        object = object->l_next;
    return object;
}

bool lookup_is_late(void)
{
    const struct link_map *object = lookup_first_definer("gnu_get_libc_version");
    while (object && !is_ours(object))
        object = object->l_prev;
    return !object;
}

void *lookup_bound(const char *name, const struct link_map **owner)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    *owner = address ? dynamic_symbols_owner(name, address) : NULL;
    if (is_ours(*owner) && lookup_is_late())
        *owner = NULL;
    else if (address && !*owner) // the PLT stub of an executable that takes the function's address
        *owner = lookup_first_definer(name);
    else
        return address;
    return *owner ? (void *)((*owner)->l_addr + dynamic_symbols_find(*owner, name)->st_value)
                  : NULL;
}

void *lookup_next(const char *name)
{
    const struct link_map *owner;
    void *address = lookup_is_late() ? lookup_bound(name, &owner) : dlsym(RTLD_NEXT, name);
    __asm__ volatile("" : "+r"(address)); // RTLD_NEXT goes by the return address
    return address;
}
