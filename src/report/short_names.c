#include "report/short_names.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    COMFORTABLE_LENGTH = 48
};

// How deep template arguments are kept at each level. The last level is the whole name.
static const int kept_depths[] = {0, 1, 2, INT32_MAX};

// The bracket that closes the one at `opener`, or null.
static const char *closer_of(const char *opener)
{
    int depth = 0;
    for (const char *next = opener; *next; next++) {
        if (*next == *opener)
            depth++;
        else if (*next == (*opener == '<' ? '>' : ')') && next[-1] != '-' && --depth == 0)
            return next;
    }
    return NULL;
}

// Arguments follow a name. Rust's <T as Trait> and Go's (*T) follow none, and stay.
static bool opens_arguments(const char *name, const char *at)
{
    if (at == name || !strchr("<(", *at) || text_starts_with(at, "(anonymous namespace)"))
        return false;
    if (at[-1] == ':')
        return *at == '<' && !text_starts_with(at, "<impl ");
    return !strchr(" .&*<(", at[-1]);
}

static char *shorten(const char *name, int kept_depth)
{
    struct buffer out = {0};
    VECTOR(const char *) open = {0}; // where the kept groups of arguments end
    for (const char *at = name; *at; at++) {
        if (text_starts_with(at, "operator")) {
            size_t size = strlen("operator");
            size += text_starts_with(at + size, "()") ? 2 : strspn(at + size, "<>=-*");
            buffer_append(&out, at, size);
            at += size - 1;
            continue;
        }
        open.count -= open.count && open.items[open.count - 1] == at;
        const char *closer =
            opens_arguments(name, at) || (at - name > 2 && text_starts_with(at - 2, "()("))
                ? closer_of(at)
                : NULL;
        if (closer && closer > at + 2 && (*at == '(' || (int)open.count >= kept_depth)) {
            buffer_printf(&out, "%c…%c", *at, *closer);
            at = closer;
            continue;
        }
        if (closer)
            VECTOR_PUSH(&open, closer);
        buffer_putc(&out, *at);
    }
    VECTOR_FREE(&open);
    return buffer_release(&out);
}

void short_names_apply(struct profile *profile)
{
    enum {
        LONGEST_TRIED = 1 << 14
    };
    const uint32_t several = MAP_NONE - 1;
    size_t count = profile->functions.count;
    AUTO_FREE string_id *tried = NEW_ARRAY(string_id, count);
    AUTO_FREE bool *is_settled = NEW_ARRAY(bool, count);
    AUTO(map_destroy) struct map owner_by_name = {0};
    for (size_t i = 0; i < count; i++) {
        string_id name = profile->functions.items[i].name;
        size_t size = strlen(profile_text(profile, name));
        map_put(&owner_by_name, name, name);
        is_settled[i] = size <= COMFORTABLE_LENGTH || size > LONGEST_TRIED;
    }
    for (size_t level = 0; level < COUNT_OF(kept_depths); level++) {
        for (size_t i = 0; i < count; i++) {
            string_id whole = profile->functions.items[i].name;
            if (is_settled[i])
                continue;
            AUTO_FREE char *name = shorten(profile_text(profile, whole), kept_depths[level]);
            uint32_t owner = map_get(&owner_by_name, tried[i] = profile_intern(profile, name));
            map_put(&owner_by_name, tried[i],
                    owner == MAP_NONE || owner == whole ? whole : several);
        }
        for (size_t i = 0; i < count; i++) {
            if (!is_settled[i] && map_get(&owner_by_name, tried[i]) != several) {
                profile->functions.items[i].name = tried[i];
                is_settled[i] = true;
            }
        }
    }
}
