#include "profile/frame_filter.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

// Each string is tried once, however many lines share it.
struct matcher {
    const struct profile *profile;
    struct pattern *pattern, *exception;
    bool by_simple_name; // only, and not by file
    unsigned char *verdicts;
    bool any;
};

static struct matcher matcher_create(const struct profile *profile, struct pattern *pattern,
                                     bool by_simple_name)
{
    return (struct matcher){profile,
                            pattern,
                            NULL,
                            by_simple_name,
                            NEW_ARRAY(unsigned char, interner_count(&profile->strings)),
                            false};
}

static void matcher_destroy(struct matcher *matcher)
{
    free(matcher->verdicts);
}

// Without a leading dot, and without the argument list.
static char *simplify(const char *name)
{
    name += *name == '.';
    const char *end = name;
    while (*end && *end != '(')
        end += text_starts_with(end, "operator()") ? strlen("operator()") : 1;
    while (text_starts_with(end, "(anonymous namespace)"))
        for (end++; *end && *end != '(';)
            end += text_starts_with(end, "operator()") ? strlen("operator()") : 1;
    return string_format("%.*s", (int)(end - name), name);
}

static bool text_matches(struct matcher *matcher, string_id id)
{
    enum {
        UNTRIED,
        NO,
        YES
    };
    if (matcher->verdicts[id] == UNTRIED) {
        AUTO_FREE char *simple =
            matcher->by_simple_name ? simplify(profile_text(matcher->profile, id)) : NULL;
        const char *text = simple ? simple : profile_text(matcher->profile, id);
        bool matches = pattern_matches(matcher->pattern, text) &&
                       !(matcher->exception && pattern_matches(matcher->exception, text));
        matcher->verdicts[id] = matches ? YES : NO;
        matcher->any |= matches;
    }
    return matcher->verdicts[id] == YES;
}

static bool line_matches(struct matcher *matcher, const struct location *location, uint32_t index)
{
    const struct function *function =
        profile_function_of(matcher->profile, profile_line_at(matcher->profile, location, index));
    if (matcher->by_simple_name)
        return function->name && text_matches(matcher, function->name);
    return text_matches(matcher, function->name) || text_matches(matcher, function->file);
}

static bool mapping_matches(struct matcher *matcher, const struct location *location)
{
    return !matcher->by_simple_name && location->mapping != PROFILE_NONE &&
           text_matches(matcher, profile_module_of(matcher->profile, location));
}

// How many lines, from the innermost, reach the outermost match; 0 if there is none.
static uint32_t lines_to_last_match(struct matcher *matcher, const struct location *location)
{
    uint32_t count = location->line_count;
    while (count && !line_matches(matcher, location, count - 1))
        count--;
    return count;
}

struct marks {
    const bool *is_marked; // by location
    bool keeps;
};

static bool is_selected(struct profile *profile, struct sample *sample, void *context)
{
    const struct marks *marks = context;
    for (uint32_t i = 0; i < sample->depth; i++)
        if (marks->is_marked[profile_stack(profile, sample)[i]])
            return marks->keeps;
    return !marks->keeps && sample->depth;
}

bool frame_filter_select(struct profile *profile, struct pattern *pattern, bool keeps)
{
    AUTO(matcher_destroy) struct matcher matcher = matcher_create(profile, pattern, false);
    AUTO_FREE bool *is_marked = NEW_ARRAY(bool, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++)
        is_marked[i] = lines_to_last_match(&matcher, &profile->locations.items[i]) ||
                       mapping_matches(&matcher, &profile->locations.items[i]);
    profile_keep_samples(profile, is_selected, &(struct marks){is_marked, keeps});
    return matcher.any;
}

static bool remove_marked(struct profile *profile, struct sample *sample, void *is_marked)
{
    size_t first = profile->stacks.count;
    for (uint32_t i = 0; i < sample->depth; i++)
        if (!((const bool *)is_marked)[profile_stack(profile, sample)[i]])
            VECTOR_PUSH(&profile->stacks, profile_stack(profile, sample)[i]);
    if (profile->stacks.count - first == sample->depth) {
        profile->stacks.count = first;
    } else {
        sample->first_location = (uint32_t)first;
        sample->depth = (uint32_t)(profile->stacks.count - first);
    }
    return sample->depth != 0;
}

bool frame_filter_hide(struct profile *profile, struct pattern *pattern, bool keeps)
{
    AUTO(matcher_destroy) struct matcher matcher = matcher_create(profile, pattern, false);
    AUTO_FREE bool *is_gone = NEW_ARRAY(bool, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.items[i];
        bool all_match = mapping_matches(&matcher, location), had_lines = location->line_count;
        size_t first = profile->lines.count;
        for (uint32_t j = 0; j < location->line_count; j++)
            if ((all_match || line_matches(&matcher, location, j)) == keeps)
                VECTOR_PUSH(&profile->lines, *profile_line_at(profile, location, j));
        location->first_line = (uint32_t)first;
        location->line_count = (uint32_t)(profile->lines.count - first);
        is_gone[i] = !location->line_count && (had_lines || all_match || keeps);
    }
    profile_keep_samples(profile, remove_marked, is_gone);
    return matcher.any;
}

static bool cut_above_mark(struct profile *profile, struct sample *sample, void *is_marked)
{
    while (sample->depth &&
           !((const bool *)is_marked)[profile_stack(profile, sample)[sample->depth - 1]])
        sample->depth--;
    return sample->depth != 0;
}

bool frame_filter_show_from(struct profile *profile, struct pattern *pattern)
{
    AUTO(matcher_destroy) struct matcher matcher = matcher_create(profile, pattern, false);
    AUTO_FREE bool *is_marked = NEW_ARRAY(bool, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.items[i];
        is_marked[i] = mapping_matches(&matcher, location);
        uint32_t kept = is_marked[i] ? 0 : lines_to_last_match(&matcher, location);
        if (kept) {
            location->line_count = kept;
            is_marked[i] = true;
        }
    }
    profile_keep_samples(profile, cut_above_mark, is_marked);
    return matcher.any;
}

static void cut_lines(struct location *location, uint32_t count)
{
    location->first_line += count;
    location->line_count -= count;
}

static void cut_frames(struct sample *sample, uint32_t count)
{
    sample->first_location += count;
    sample->depth -= count;
}

bool frame_filter_prune_from(struct profile *profile, struct pattern *pattern)
{
    AUTO(matcher_destroy) struct matcher matcher = matcher_create(profile, pattern, true);
    AUTO_FREE bool *is_marked = NEW_ARRAY(bool, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.items[i];
        for (uint32_t j = 0; j < location->line_count && !is_marked[i]; j++)
            if ((is_marked[i] = line_matches(&matcher, location, j)))
                cut_lines(location, j);
    }
    VECTOR_EACH (sample, &profile->samples) {
        uint32_t depth = 0;
        while (depth < sample->depth && !is_marked[profile_stack(profile, sample)[depth]])
            depth++;
        cut_frames(sample, depth < sample->depth ? depth : 0);
    }
    return matcher.any;
}

struct error *frame_filter_drop_uninteresting(struct profile *profile)
{
    enum {
        CLEAN,
        PARTLY_DROPPED,
        DROPPED
    };
    if (!profile->drop_frames)
        return NULL;
    AUTO_PATTERN struct pattern *drop = NULL, *keep = NULL;
    TRY(error_wrap(pattern_compile(profile_text(profile, profile->drop_frames), true, &drop),
                   "its drop_frames"));
    if (profile->keep_frames)
        TRY(error_wrap(pattern_compile(profile_text(profile, profile->keep_frames), true, &keep),
                       "its keep_frames"));
    AUTO(matcher_destroy) struct matcher matcher = matcher_create(profile, drop, true);
    matcher.exception = keep;

    AUTO_FREE unsigned char *fate = NEW_ARRAY(unsigned char, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.items[i];
        uint32_t dropped = lines_to_last_match(&matcher, location);
        if (dropped)
            fate[i] = dropped == location->line_count ? DROPPED : PARTLY_DROPPED;
        if (fate[i] == PARTLY_DROPPED)
            cut_lines(location, dropped);
    }
    // Matches at the very root are spared, or nothing would be left.
    VECTOR_EACH (sample, &profile->samples) {
        const uint32_t *stack = profile_stack(profile, sample);
        uint32_t depth = sample->depth;
        while (depth && fate[stack[depth - 1]] != CLEAN)
            depth--;
        while (depth && fate[stack[depth - 1]] == CLEAN)
            depth--;
        cut_frames(sample, depth - (depth && fate[stack[depth - 1]] == PARTLY_DROPPED));
    }
    TRY(pattern_check(keep));
    return pattern_check(drop);
}
