#include "enrich/readable_names.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

// Removes balanced groups. An unmatched closer ends the work.
static void strip_groups(char *name, char opener, char closer)
{
    char *out = name, *group = name;
    int depth = 0;
    for (char *in = name; *in; in++) {
        if (*in == closer && depth == 0) {
            memmove(out, in, strlen(in) + 1);
            return;
        }
        if (*in == opener && depth++ == 0)
            group = out;
        *out++ = *in;
        if (*in == closer && --depth == 0)
            out = group;
    }
    *out = 0;
}

static char *make_readable(const char *linkage_name, enum demangle_detail detail)
{
    // Some platforms put one more underscore in front.
    const char *mangled = linkage_name + text_starts_with(linkage_name, "__");
    AUTO_FREE char *bare = string_format("%.*s", (int)demangle_source_name_size(mangled), mangled);
    char *name = demangle(bare, detail);
    if (name)
        return name;
    // It may be C++ that is demangled already. Java's and Go's brackets are told by their dots.
    name = memory_copy_string(linkage_name);
    if ((strstr(name, "::") || strpbrk(name, "<>[]")) && !strstr(name, ".<") &&
        !strstr(name, "]).")) {
        if (detail < DEMANGLE_SIGNATURE)
            strip_groups(name, '(', ')');
        if (detail < DEMANGLE_TEMPLATES)
            strip_groups(name, '<', '>');
    }
    return name;
}

static void rename_function(struct profile *profile, struct function *function,
                            enum demangle_detail detail)
{
    AUTO_FREE char *name = make_readable(profile_text(profile, function->system_name), detail);
    function->name = profile_intern(profile, name);
}

void readable_names_apply(struct profile *profile, enum demangle_detail detail, bool keeps_apart,
                          bool forces)
{
    const uint32_t several = MAP_NONE - 1;
    VECTOR(struct function *) renamed = {0};
    VECTOR_EACH (function, &profile->functions) {
        const char *linkage_name = profile_text(profile, function->system_name);
        if (!function->system_name ||
            (!forces && function->name && function->name != function->system_name))
            continue;
        function->name = function->system_name;
        if (*linkage_name != '_' && !strpbrk(linkage_name, ":<>[]"))
            continue;
        if (keeps_apart && demangle_is_mangled(linkage_name))
            function->system_name = interner_add(&profile->strings, linkage_name,
                                                 demangle_source_name_size(linkage_name));
        rename_function(profile, function, detail);
        VECTOR_PUSH(&renamed, function);
    }
    while (keeps_apart && detail++ < DEMANGLE_FULL) {
        AUTO(map_destroy) struct map owner_by_name = {0};
        VECTOR_EACH (function, &renamed) {
            uint32_t owner = map_get(&owner_by_name, (*function)->name);
            map_put(&owner_by_name, (*function)->name,
                    owner == MAP_NONE || owner == (*function)->system_name
                        ? (*function)->system_name
                        : several);
        }
        VECTOR_EACH (function, &renamed)
            if (map_get(&owner_by_name, (*function)->name) == several)
                rename_function(profile, *function, detail);
    }
    VECTOR_FREE(&renamed);
}
