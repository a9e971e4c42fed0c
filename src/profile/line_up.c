#include "profile/line_up.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/health.h"
#include "profile/identity.h"

struct candidate {
    uint32_t key, entry;
    const char *name, *linkage_name, *file, *module, *build_id;
    int64_t start_line;
};

struct side {
    const struct profile *profile;
    uint32_t *group;
    VECTOR(struct candidate) candidates; // one for each function, by key
};

static void side_destroy(struct side *side)
{
    free(side->group);
    VECTOR_FREE(&side->candidates);
}

static bool is_recorded_by_us(const struct profile *profile)
{
    VECTOR_EACH (comment, &profile->comments)
        if (text_starts_with(profile_text(profile, *comment), HEALTH_PREFIX))
            return true;
    return false;
}

// Without what makes it unique in its profile.
static size_t bare_size(const char *name)
{
    const char *suffix = text_ends_with(name, "]") ? strstr(name, " [") : NULL;
    for (const char *later = suffix; later; later = strstr(later + 1, " ["))
        suffix = later;
    return suffix ? (size_t)(suffix - name) : strlen(name);
}

// Rust's linkage names hold a hash of the build.
static bool is_rust(const struct candidate *candidate)
{
    return text_starts_with(candidate->linkage_name, "_R") ||
           strstr(candidate->linkage_name, "17h");
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->entry, b->entry);
}

static void describe(struct side *side, struct interner *keys, bool is_same_program)
{
    const struct profile *profile = side->profile;
    side->group = identity_group_functions(profile);
    AUTO_FREE bool *is_described = NEW_ARRAY(bool, profile->functions.count);
    AUTO(buffer_destroy) struct buffer key = {0};
    VECTOR_EACH (location, &profile->locations) {
        for (uint32_t i = 0; location->mapping != PROFILE_NONE && i < location->line_count; i++) {
            uint32_t entry = side->group[profile_line_at(profile, location, i)->function];
            if (is_described[entry])
                continue;
            is_described[entry] = true;
            const struct function *function = &profile->functions.items[entry];
            const struct mapping *mapping = &profile->mappings.items[location->mapping];
            struct candidate candidate = {0,
                                          entry,
                                          profile_text(profile, function->name),
                                          profile_text(profile, function->system_name),
                                          profile_text(profile, function->file),
                                          path_base(profile_text(profile, mapping->file)),
                                          profile_text(profile, mapping->build_id),
                                          function->start_line};
            const char *version = strstr(candidate.module, ".so");
            key.size = 0;
            if (!is_same_program || mapping->file != profile->mappings.items[0].file)
                buffer_append(&key, candidate.module,
                              version ? (size_t)(version - candidate.module)
                                      : strlen(candidate.module));
            buffer_printf(&key, "/%s/", path_base(candidate.file));
            buffer_append(&key, candidate.name, bare_size(candidate.name));
            candidate.key = interner_add(keys, key.data, key.size);
            VECTOR_PUSH(&side->candidates, candidate);
        }
    }
    VECTOR_SORT(&side->candidates, compare_candidates);
}

static bool is_nameless(const struct candidate *candidate)
{
    return !*candidate->linkage_name && strstr(candidate->name, "+0x");
}

// How well two functions of one key agree; 0 if they cannot be the same.
static size_t score(const struct candidate *a, const struct candidate *b)
{
    bool is_same_build = text_equal(a->build_id, b->build_id),
         has_same_linkage = text_equal(a->linkage_name, b->linkage_name),
         lacks_linkage = !*a->linkage_name || !*b->linkage_name;
    if (is_same_build
            ? !(has_same_linkage || lacks_linkage) ||
                  (*a->build_id && !text_equal(a->file, b->file))
            : !(has_same_linkage || lacks_linkage || (is_rust(a) && is_rust(b))) || is_nameless(a))
        return 0;
    if (is_same_build && *a->build_id && a->start_line != b->start_line)
        return 0;
    size_t shared = 0;
    for (const char *x = a->file + strlen(a->file), *y = b->file + strlen(b->file);
         x > a->file && y > b->file && *--x == *--y;)
        shared += *x == '/';
    return 1 + (a->start_line == b->start_line) + 2 * text_equal(a->name, b->name) + 4 * shared +
           ((size_t)has_same_linkage << 20);
}

// The only one of that key that agrees best, or null.
static const struct candidate *best_in(const struct side *side, const struct candidate *wanted)
{
    enum {
        MOST_NAMESAKES = 1000
    };
    const struct candidate *best = NULL;
    size_t best_score = 0, end = VECTOR_UPPER_BOUND(&side->candidates, key, wanted->key);
    for (size_t i = end;
         i-- > 0 && side->candidates.items[i].key == wanted->key && end - i < MOST_NAMESAKES;) {
        size_t its_score = score(&side->candidates.items[i], wanted);
        if (its_score >= best_score)
            best = its_score > best_score ? &side->candidates.items[i] : NULL;
        best_score = MAX(best_score, its_score);
    }
    return best;
}

static bool has_same_binaries(const struct profile *a, const struct profile *b)
{
    const struct mapping *first = a->mappings.items, *second = b->mappings.items;
    return !a->mappings.count || !b->mappings.count ||
           (text_equal(profile_text(a, first->build_id), profile_text(b, second->build_id)) &&
            (first->build_id ||
             text_equal(profile_text(a, first->file), profile_text(b, second->file))));
}

// Another module's function, or nameless code of another build, under the same name and file.
static const char *distinction_from(const struct side *reference, const struct map *by_name,
                                    const struct candidate *candidate)
{
    uint32_t index = map_get(by_name, profile_find_string(reference->profile, candidate->name));
    const struct candidate *twin = index == MAP_NONE ? NULL : &reference->candidates.items[index];
    if (!twin || !text_equal(twin->file, candidate->file) ||
        text_equal(twin->build_id, candidate->build_id))
        return NULL;
    if (is_nameless(candidate))
        return candidate->build_id;
    // Two builds of one program may be called app-old and app-new.
    const struct profile *profile = reference->profile;
    bool is_main =
        text_equal(twin->module, path_base(profile_text(profile, profile->mappings.items[0].file)));
    return is_main || text_equal(twin->module, candidate->module) ? NULL : candidate->module;
}

void line_up_functions(struct profile *profile, const struct profile *reference,
                       bool is_same_program)
{
    bool is_ours = is_recorded_by_us(profile);
    if (!is_ours && has_same_binaries(profile, reference))
        return;
    AUTO(interner_destroy) struct interner keys = {0};
    AUTO(side_destroy) struct side ours = {.profile = profile}, theirs = {.profile = reference};
    describe(&ours, &keys, is_same_program);
    describe(&theirs, &keys, is_same_program);
    AUTO(map_destroy) struct map theirs_by_name = {0}, moved_files = {0};
    for (uint32_t i = 0; i < theirs.candidates.count; i++)
        map_put(&theirs_by_name, reference->functions.items[theirs.candidates.items[i].entry].name,
                i);

    AUTO_FREE bool *is_matched = NEW_ARRAY(bool, profile->functions.count);
    VECTOR_EACH (candidate, &ours.candidates) {
        struct function *function = &profile->functions.items[candidate->entry];
        const struct candidate *match = best_in(&theirs, candidate);
        is_matched[candidate->entry] = match && best_in(&ours, match) == candidate;
        if (is_matched[candidate->entry]) {
            map_put(&moved_files, function->file, profile_intern(profile, match->file));
            function->name = profile_intern(profile, match->name);
            function->system_name = profile_intern(profile, match->linkage_name);
            function->file = map_get(&moved_files, function->file);
            continue;
        }
        const char *distinction =
            is_ours ? distinction_from(&theirs, &theirs_by_name, candidate) : NULL;
        if (distinction) {
            AUTO_FREE char *name = string_format("%s [%s]", candidate->name, distinction);
            function->name = profile_intern(profile, name);
        }
    }
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        struct function *function = &profile->functions.items[i];
        function->name = profile->functions.items[ours.group[i]].name;
        function->system_name = profile->functions.items[ours.group[i]].system_name;
        if (!is_matched[i] && map_get(&moved_files, function->file) != MAP_NONE)
            function->file = map_get(&moved_files, function->file);
    }
}
