#include "profile/identity.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/memory.h"

#define SEVERAL (MAP_NONE - 1)

uint32_t *identity_group_functions(const struct profile *profile)
{
    size_t count = profile->functions.count;
    uint32_t *group = NEW_ARRAY(uint32_t, count);
    AUTO_FREE uint32_t *first_by_key = NEW_ARRAY(uint32_t, count);
    AUTO(interner_destroy) struct interner keys = {0};
    AUTO(map_destroy) struct map declared_by_names = {0};

    for (uint32_t i = 0; i < count; i++) {
        const struct function *function = &profile->functions.items[i];
        string_id key[] = {function->name, function->system_name, function->file};
        uint32_t known = interner_count(&keys), id = interner_add(&keys, key, sizeof key);
        if (id == known)
            first_by_key[id] = i;
        group[i] = first_by_key[id];
        if (!function->start_line)
            continue;
        uint64_t names = map_key_of_pair(function->name, function->system_name);
        uint32_t declared = map_get(&declared_by_names, names);
        map_put(&declared_by_names, names,
                declared == MAP_NONE || declared == group[i] ? group[i] : SEVERAL);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct function *function = &profile->functions.items[i];
        uint32_t declared =
            map_get(&declared_by_names, map_key_of_pair(function->name, function->system_name));
        if (declared < SEVERAL)
            group[i] = declared;
    }
    return group;
}
