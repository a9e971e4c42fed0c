#include "profile/own_code.h"

#include <strings.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

// xmalloc, g_malloc0, _PyMem_RawRealloc: one of libc's names behind at most one word.
static bool is_allocator_wrapper(const char *name)
{
    static const char *const endings[] = {"malloc", "calloc",  "realloc", "memalign",
                                          "strdup", "strndup", "memdup",  "reallocarray"};
    name += strspn(name, "_");
    size_t size = strcspn(name, "( ");
    while (size && strchr("0123456789_", name[size - 1]))
        size--;
    const char *first_break = memchr(name, '_', size);
    if (first_break && memchr(first_break + 1, '_', size - (size_t)(first_break + 1 - name)))
        return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (size >= ending && strncasecmp(name + size - ending, endings[i], ending) == 0)
            return true;
    }
    return false;
}

static bool is_library_name(const char *name)
{
    static const char *const scopes[] = {"std::",   "__gnu_cxx::", "__cxxabiv1::", "operator new",
                                         "alloc::", "core::",      "hashbrown::",  "__rust",
                                         "__rdl_",  "runtime.",    "runtime/",     NULL};
    if (*name != '<')
        return text_starts_with_any(name, scopes) || is_allocator_wrapper(name);
    // Rust's <Type as Trait>::method belongs to the user if either of the two does.
    const char *type = name + strspn(name, "<&[*"), *trait = strstr(name, " as ");
    size_t path_size = strcspn(type, ":<>] ");
    bool is_library_type = text_starts_with_any(type, scopes) || type[path_size] != ':';
    return is_library_type && (!trait || text_starts_with_any(trait + strlen(" as "), scopes));
}

bool own_code_is_library(const char *name, const char *file, const char *module)
{
    static const char *const modules[] = {
        "libc.so",      "libc-2.",     "libm.so",      "libpthread.so", "libdl.so", "ld-linux",
        "libstdc++.so", "libc++.so",   "libc++abi.so", "libgcc_s.so",   "libstd-",  "libjemalloc",
        "libtcmalloc",  "libmimalloc", "[vdso]",       "[kernel",       NULL};
    static const char *const folders[] = {"/usr/include/", "/rustc/", "/rust/deps/", "library/",
                                          NULL};
    return text_starts_with_any(path_base(module), modules) || is_library_name(name) ||
           (text_starts_with_any(file, folders) && (*file == '/' || text_ends_with(file, ".rs"))) ||
           strstr(file, "/include/c++/") || strstr(file, "/rustlib/src/rust/");
}

// A location like this one that starts at its innermost own line, or PROFILE_NONE.
static uint32_t own_part_of(struct profile *profile, uint32_t index)
{
    struct location location = profile->locations.items[index];
    const char *module = profile_text(profile, profile_module_of(profile, &location));
    if (location.line_count == 0)
        return own_code_is_library("", "", module) ? PROFILE_NONE : index;
    for (uint32_t i = 0; i < location.line_count; i++) {
        const struct function *function =
            profile_function_of(profile, profile_line_at(profile, &location, i));
        const char *name = profile_text(profile, function->name);
        if (text_equal(name, "[truncated]") ||
            own_code_is_library(name, profile_text(profile, function->file), module))
            continue;
        if (i == 0)
            return index;
        location.first_line += i;
        location.line_count -= i;
        location.id = 0;
        return (uint32_t)VECTOR_PUSH(&profile->locations, location);
    }
    return PROFILE_NONE;
}

void own_code_apply(struct profile *profile)
{
    size_t count = profile->locations.count;
    AUTO_FREE uint32_t *own_part = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        own_part[i] = own_part_of(profile, i);

    VECTOR_EACH (sample, &profile->samples) {
        uint32_t cut = 0;
        while (cut < sample->depth && own_part[profile_stack(profile, sample)[cut]] == PROFILE_NONE)
            cut++;
        if (cut == sample->depth)
            continue;
        sample->first_location += cut;
        sample->depth -= cut;
        uint32_t leaf = *profile_stack(profile, sample);
        if (own_part[leaf] == leaf)
            continue;
        uint32_t *copy = VECTOR_EXTEND(&profile->stacks, sample->depth);
        memcpy(copy, profile_stack(profile, sample), sample->depth * sizeof *copy);
        copy[0] = own_part[leaf];
        sample->first_location = (uint32_t)(copy - profile->stacks.items);
    }
}
