// The heap dumps of gperftools, of Go with debug=1, and of jemalloc.
#include "base/text.h"
#include "formats/legacy.h"

struct heap_counts {
    int64_t in_use_count, in_use_bytes, allocated_count, allocated_bytes;
};

// N: B [N: B]
static bool scan_counts(const char **text, struct heap_counts *counts)
{
    return scan_integer(text, &counts->in_use_count) && scan_word(text, ":") &&
           scan_integer(text, &counts->in_use_bytes) && scan_word(text, "[") &&
           scan_integer(text, &counts->allocated_count) && scan_word(text, ":") &&
           scan_integer(text, &counts->allocated_bytes) && scan_word(text, "]");
}

static void take_away(struct heap_counts *left, const struct heap_counts *record)
{
    left->in_use_bytes = value_subtract(left->in_use_bytes, record->in_use_bytes);
    left->allocated_bytes = value_subtract(left->allocated_bytes, record->allocated_bytes);
}

static bool is_any_left(const struct heap_counts *left)
{
    return left->in_use_bytes > 0 || left->allocated_bytes > 0;
}

static void add_types(struct profile *profile, bool has_allocated, int64_t period)
{
    if (has_allocated) {
        profile_add_sample_type(profile, "alloc_objects", "count");
        profile_add_sample_type(profile, "alloc_space", "bytes");
    }
    profile_add_sample_type(profile, has_allocated ? "inuse_objects" : "objects", "count");
    profile_add_sample_type(profile, has_allocated ? "inuse_space" : "space", "bytes");
    legacy_set_period(profile, "space", "bytes", period);
    legacy_drop_allocator_frames(profile);
}

// Fills the newest sample. Its tag comes from the raw counts: the scaled ones are rounded, and
// their ratio is a size that nobody allocated.
static struct error *set_values(const struct text_lines *lines, const struct legacy *legacy,
                                struct heap_counts counts, bool is_sampled, bool is_tagged)
{
    struct profile *profile = legacy->profile;
    int64_t pairs[2][2] = {{counts.allocated_count, counts.allocated_bytes},
                           {counts.in_use_count, counts.in_use_bytes}};
    int64_t *values = legacy_newest_values(legacy), size = 0;
    for (size_t i = profile->sample_types.count == 4 ? 0 : 1; i < 2; i++) {
        int64_t count = pairs[i][0], bytes = pairs[i][1];
        if (count == 0 && bytes != 0)
            return text_lines_fault(lines, "there are bytes in no blocks");
        if (count && bytes != INT64_MIN)
            size = bytes / count;
        if (is_sampled)
            legacy_unsample(&count, &bytes, profile->period);
        *values++ = count;
        *values++ = bytes;
    }
    if (is_tagged)
        profile_add_number_label(profile, "bytes", size, "");
    return NULL;
}

struct error *legacy_heap_read(struct text_lines *lines, struct profile *profile)
{
    const char *text = strstr(text_lines_take(lines), "heap profile:") + strlen("heap profile:");
    struct heap_counts counts;
    if (!scan_counts(&text, &counts) || !scan_word(&text, "@"))
        return text_lines_fault(lines, "the header is not 'heap profile: N: B [N: B] @ KIND'");
    bool is_growth = scan_word(&text, "growth") || scan_word(&text, "fragmentation");
    bool is_sampled = !is_growth && !scan_word(&text, "heapprofile");
    int64_t period = 1;
    if (is_sampled) {
        bool is_go = !scan_word(&text, "heap_v2") && !scan_word(&text, "heapz_v2");
        period = 0;
        if ((is_go && !scan_word(&text, "heap")) ||
            (scan_word(&text, "/") && !scan_integer(&text, &period)) || *text)
            return text_lines_fault(lines, "this kind of heap profile is unknown");
        period /= is_go ? 2 : 1; // Go writes twice its rate
    }
    add_types(profile,
              !is_growth &&
                  ((counts.allocated_count && counts.allocated_count != counts.in_use_count) ||
                   (counts.allocated_bytes && counts.allocated_bytes != counts.in_use_bytes)),
              period);

    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    struct heap_counts left = counts;
    while ((text = text_lines_take(lines)) && !legacy_starts_mappings(text)) {
        if (!scan_counts(&text, &counts) || !scan_word(&text, "@"))
            return text_lines_fault(lines, "a record is not 'N: B [N: B] @ ADDRESSES'");
        TRY(legacy_add_sample(&legacy, lines, text, true, true));
        TRY(set_values(lines, &legacy, counts, is_sampled, true));
        take_away(&left, &counts);
    }
    // Even with its mappings: gperftools leaves out the records that do not fit in its buffer.
    if (is_any_left(&left))
        legacy_note_incomplete(profile);
    legacy_read_mappings(lines, false, profile);
    return NULL;
}

// jemalloc adjusts its counts so that unsampling gives its own estimate. Their ratio is then no
// block's size, so there is no tag.
struct error *legacy_jemalloc_read(struct text_lines *lines, struct profile *profile)
{
    const char *text = text_lines_take(lines);
    int64_t period;
    if (!scan_word(&text, "heap_v2/") || !scan_integer(&text, &period) || *text)
        return text_lines_fault(lines, "the header is not 'heap_v2/RATE'");
    struct heap_counts counts = {0};
    text = text_lines_take(lines);
    if (!text || !scan_word(&text, "t*:") || !scan_counts(&text, &counts))
        return text_lines_fault(lines, "the summary 't*: N: B [N: B]' is missing");
    add_types(profile, counts.allocated_count != 0, period);

    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    struct heap_counts left = counts;
    while ((text = text_lines_take(lines)) && !legacy_starts_mappings(text)) {
        if (!scan_word(&text, "@"))
            continue; // one thread's share, or something newer
        TRY(legacy_add_sample(&legacy, lines, text, true, false));
        text = text_lines_take(lines);
        if (!text || !scan_word(&text, "t*:") || !scan_counts(&text, &counts))
            return text_lines_fault(lines, "a stack is not followed by 't*: N: B [N: B]'");
        TRY(set_values(lines, &legacy, counts, true, false));
        take_away(&left, &counts);
    }
    // Adjusted counts need not add up, so the mappings are taken to show that the file is whole.
    if (!text && is_any_left(&left))
        legacy_note_incomplete(profile);
    legacy_read_mappings(lines, false, profile);
    // Its stacks begin with its own frames, which seldom have names for drop_frames to match.
    VECTOR_EACH (sample, &profile->samples) {
        while (sample->depth > 1 &&
               strstr(profile_text(
                          profile,
                          profile_module_of(
                              profile, &profile->locations.items[*profile_stack(profile, sample)])),
                      "/libjemalloc")) {
            sample->first_location++;
            sample->depth--;
        }
    }
    return NULL;
}
