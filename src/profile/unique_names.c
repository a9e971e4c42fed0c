#include "profile/unique_names.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/path.h"
#include "profile/namesakes.h"

enum distinction {
    BY_FILE,
    BY_MODULE,
    BY_LINE,
    BY_LINKAGE_NAME,
    BY_PATH,
    BY_BUILD,
    BY_ORDINAL
};

static char *describe(const struct profile *profile, const struct named_function *named,
                      enum distinction distinction, size_t ordinal)
{
    const struct function *function = &profile->functions.items[named->entry];
    const char *file = profile_text(profile, function->file);
    // A made-up module's name has brackets of its own.
    const char *module = *named->module == '[' ? "" : named->module;
    const char *place = path_base(*file ? file : module);
    switch (distinction) {
    case BY_FILE:
        return string_format("%s", place);
    case BY_MODULE:
        return string_format("%s", path_base(module));
    case BY_LINE:
        return string_format("%s:%" PRId64, place, function->start_line);
    case BY_LINKAGE_NAME:
        return string_format("%s", profile_text(profile, function->system_name));
    case BY_PATH:
        return string_format("%s", *file ? file : module);
    case BY_BUILD:
        return string_format("%s %.8s", path_base(named->module), named->build_id);
    default:
        return string_format("%s%s#%zu", place, *place ? " " : "", ordinal + 1);
    }
}

static bool try_distinction(struct profile *profile, const struct namesake *group, size_t count,
                            int distinction)
{
    AUTO(interner_destroy) struct interner descriptions = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *description = describe(profile, group[i].about, distinction, i);
        if (!*description || interner_add_string(&descriptions, description) != i)
            return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        AUTO_FREE char *name = string_format("%s [%s]", profile_text(profile, group[i].name),
                                             (const char *)interner_get(&descriptions, i));
        profile->functions.items[group[i].entry].name = profile_intern(profile, name);
    }
    return true;
}

void unique_names_apply(struct profile *profile, const struct named_functions *functions)
{
    struct namesakes declared = {0};
    VECTOR_EACH (named, &functions->list)
        if (named->entry == named->declared)
            VECTOR_PUSH(&declared.list,
                        {profile->functions.items[named->entry].name, named->entry, named});
    namesakes_tell_apart(profile, &declared, try_distinction);

    VECTOR_EACH (named, &functions->list) {
        struct function *function = &profile->functions.items[named->entry];
        function->name = profile->functions.items[named->declared].name;
        // pprof strips (...) and <...> from a name that equals its linkage name.
        if (function->name == function->system_name &&
            strpbrk(profile_text(profile, function->name), "(<"))
            function->system_name = 0;
    }
}
