// Dumps of every thread's stack, and Go's counts of goroutines and the like.
#include "base/text.h"
#include "formats/legacy.h"
#include "formats/limits.h"

// Every 0x... up to the next heading is a frame.
static struct error *read_thread(struct text_lines *lines, struct legacy *legacy)
{
    struct profile *profile = legacy->profile;
    size_t first = profile->stacks.count;
    bool is_repeat = false;
    for (const char *text; (text = text_lines_peek(lines)) && !text_starts_with(text, "---");) {
        text_lines_take(lines);
        is_repeat |= strstr(text, "same as previous thread") != NULL;
        for (uint64_t address; !is_repeat && (text = strstr(text, "0x"));) {
            if (profile->stacks.count - first == LIMIT_STACK_DEPTH)
                return text_lines_fault(lines, LIMIT_STACK_DEPTH_CAUSE);
            if (scan_hex(&text, &address))
                legacy_push_address(legacy, address - (profile->stacks.count > first));
            else
                text += 2;
        }
    }
    if (!is_repeat && profile->stacks.count > first)
        profile_add_sample(profile, first);
    if (profile->samples.count)
        ++*legacy_newest_values(legacy);
    return NULL;
}

struct error *legacy_thread_read(struct text_lines *lines, struct profile *profile)
{
    profile_add_sample_type(profile, "thread", "count");
    legacy_set_period(profile, "thread", "count", 1);
    legacy_drop_profiler_frames(profile);
    const char *text = text_lines_peek(lines);
    if (text_starts_with(text, "--- threadz")) {
        do
            text_lines_take(lines);
        while ((text = text_lines_peek(lines)) && *text != '-' && !legacy_starts_mappings(text));
    }
    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    while ((text = text_lines_peek(lines)) && !legacy_starts_mappings(text) &&
           !text_starts_with(text, "---- no stack trace for")) {
        if (!text_starts_with(text_lines_take(lines), "--- Thread "))
            return text_lines_fault(lines, "a thread's heading was expected");
        TRY(read_thread(lines, &legacy));
    }
    legacy_read_mappings(lines, true, profile);
    legacy_drop_repeated_leaves(profile);
    return NULL;
}

struct error *legacy_count_read(struct text_lines *lines, struct profile *profile)
{
    const char *text = text_lines_take(lines);
    AUTO_FREE char *name = string_format("%.*s", (int)strcspn(text, " "), text);
    text += strlen(name);
    int64_t stated, sum = 0;
    if (!scan_word(&text, "profile: total") || !scan_integer(&text, &stated))
        return text_lines_fault(lines, "the header is not 'NAME profile: total N'");
    profile_add_sample_type(profile, name, "count");
    legacy_set_period(profile, name, "count", 1);
    legacy_drop_profiler_frames(profile);

    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    while ((text = text_lines_peek(lines)) && !text_starts_with(text, "---")) {
        text_lines_take(lines);
        int64_t count;
        if (!scan_integer(&text, &count) || !scan_word(&text, "@"))
            return text_lines_fault(lines, "a record is not 'COUNT @ ADDRESSES'");
        TRY(legacy_add_sample(&legacy, lines, text, true, true));
        *legacy_newest_values(&legacy) = count;
        sum = value_add(sum, count);
    }
    if (sum < stated && !text)
        return text_lines_fault(lines, "the file ends before its records reach the header's total");
    legacy_read_mappings(lines, true, profile);
    return NULL;
}
