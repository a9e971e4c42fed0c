#include "report/names.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/path.h"
#include "profile/identity.h"
#include "profile/namesakes.h"

enum distinction {
    BY_FILE_NAME,
    BY_LINKAGE_NAME,
    BY_PATH,
    BY_ALL
};

static char *spell(const struct profile *profile, const struct function *function,
                   enum distinction distinction)
{
    const char *name = profile_text(profile, function->name),
               *file = profile_text(profile, function->file);
    const char *linkage_name = profile_text(profile, function->system_name);
    if (distinction == BY_ALL)
        return string_format("%s [%s %s]", name, linkage_name, file);
    const char *details[] = {path_base(file), linkage_name, file};
    return *details[distinction] ? string_format("%s [%s]", name, details[distinction])
                                 : memory_copy_string(name);
}

static bool try_distinction(struct profile *profile, const struct namesake *group, size_t count,
                            int distinction)
{
    AUTO(interner_destroy) struct interner spellings = {0};
    AUTO_FREE string_id *names = NEW_ARRAY(string_id, count);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name =
            spell(profile, &profile->functions.items[group[i].entry], distinction);
        if (interner_add_string(&spellings, name) != i && distinction != BY_ALL)
            return false;
        names[i] = profile_intern(profile, name);
    }
    for (size_t i = 0; i < count; i++)
        profile->functions.items[group[i].entry].name = names[i];
    return true;
}

void names_keep_apart(struct profile *profile)
{
    AUTO_FREE uint32_t *group = identity_group_functions(profile);
    AUTO_FREE bool *is_used = NEW_ARRAY(bool, profile->functions.count);
    VECTOR_EACH (line, &profile->lines)
        is_used[group[line->function]] = true;
    struct namesakes used = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (is_used[i] && profile->functions.items[i].name)
            VECTOR_PUSH(&used.list, {profile->functions.items[i].name, i, NULL});
    namesakes_tell_apart(profile, &used, try_distinction);
    for (size_t i = 0; i < profile->functions.count; i++)
        profile->functions.items[i].name = profile->functions.items[group[i]].name;
}
