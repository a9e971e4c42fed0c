// Java's heap and contention profiles, whose addresses are ids that later lines name.
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/legacy.h"

enum {
    JAVA_HEAP_INTERVAL = 524288
};

// NAME (FILE:LINE), NAME (PATH), or a bare name. It cuts `text` up.
static struct line parse_name(struct profile *profile, char *text, struct map *function_by_name)
{
    const char *file = "";
    int64_t number = 0;
    char *opening = text_ends_with(text, ")") ? strrchr(text, '(') : NULL;
    while (opening && opening > text && opening[-1] != ' ')
        opening = memrchr(text, '(', (size_t)(opening - text));
    if (opening && opening > text) {
        text[strlen(text) - 1] = 0;
        opening[-1] = 0;
        char *colon = strrchr(++opening, ':');
        const char *digits = colon ? colon + 1 : "";
        bool has_line = colon && scan_integer(&digits, &number) && !*digits;
        if (has_line)
            *colon = 0;
        file = has_line ? opening : path_base(opening);
        number = has_line ? MAX(number, 0) : 0;
    } else if (strstr(text, "generated stub/JIT")) {
        text = "STUB";
    }
    string_id name = profile_intern(profile, text);
    if (map_get(function_by_name, name) == MAP_NONE)
        map_put(function_by_name, name,
                (uint32_t)VECTOR_PUSH(&profile->functions,
                                      {name, name, profile_intern(profile, file), 0}));
    return (struct line){map_get(function_by_name, name), number, 0};
}

struct error *legacy_java_read_names(struct text_lines *lines, struct legacy *legacy)
{
    struct profile *profile = legacy->profile;
    AUTO(map_destroy) struct map function_by_name = {0};
    for (char *line; (line = text_lines_take(lines));) {
        const char *text = line;
        uint64_t id;
        if (!text_starts_with(text, "0x") || !scan_hex(&text, &id))
            return text_lines_fault(lines, "a name is not given as '0xID NAME'");
        uint32_t index = map_get(&legacy->location_by_address, id);
        if (index == MAP_NONE)
            continue;
        struct line named =
            parse_name(profile, line + (text - line) + strspn(text, " \t"), &function_by_name);
        profile->locations.items[index].first_line = (uint32_t)VECTOR_PUSH(&profile->lines, named);
        profile->locations.items[index].line_count = 1;
    }
    VECTOR_EACH (location, &profile->locations)
        location->address = 0;
    return NULL;
}

static struct error *read_settings(struct text_lines *lines, bool is_heap, struct profile *profile)
{
    for (const char *text;
         (text = text_lines_peek(lines)) && strchr(text, '=') && !strchr(text, '@');) {
        text_lines_take(lines);
        int64_t number;
        if (scan_word(&text, "resolution") && scan_word(&text, "=") &&
            !profile->sample_types.count) {
            profile_add_sample_type(profile, is_heap ? "inuse_objects" : "contentions", "count");
            profile_add_sample_type(profile, is_heap ? "inuse_space" : "delay",
                                    text + strspn(text, " \t"));
        } else if (scan_word(&text, "sampling period") && scan_word(&text, "=") &&
                   scan_integer(&text, &number)) {
            legacy_set_period(profile, "contentions", "count", number);
        } else if (scan_word(&text, "ms since reset") && scan_word(&text, "=") &&
                   scan_integer(&text, &number)) {
            profile->duration_ns = value_from_double((double)number * NS_PER_MS);
        } else if (!scan_word(&text, "format")) {
            return text_lines_fault(lines, "this is no setting of a Java profile");
        }
    }
    return profile->sample_types.count
               ? NULL
               : text_lines_fault(lines, "the settings end without a resolution");
}

struct error *legacy_java_read(struct text_lines *lines, struct profile *profile)
{
    bool is_heap = text_starts_with(text_lines_take(lines), "--- heapz");
    TRY(read_settings(lines, is_heap, profile));
    (is_heap ? legacy_drop_allocator_frames : legacy_drop_lock_frames)(profile);

    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    for (const char *text; (text = text_lines_peek(lines)) && !text_starts_with(text, "0x");) {
        text_lines_take(lines);
        int64_t amount, count;
        if (!scan_integer(&text, &amount) || !scan_integer(&text, &count) ||
            !scan_word(&text, "@") || (is_heap && count <= 0))
            return text_lines_fault(lines, "a record is not 'AMOUNT COUNT @ IDS'");
        TRY(legacy_add_sample(&legacy, lines, text, false, false));
        if (is_heap) {
            profile_add_number_label(profile, "bytes", amount / count, "");
            legacy_unsample(&count, &amount, JAVA_HEAP_INTERVAL);
        }
        int64_t scale = is_heap ? 1 : MAX(profile->period, 1),
                *values = legacy_newest_values(&legacy);
        if (__builtin_mul_overflow(count, scale, &values[0]) ||
            __builtin_mul_overflow(amount, scale, &values[1]))
            return text_lines_fault(lines, LEGACY_OVERFLOW_CAUSE);
    }
    if (profile->locations.count && !text_lines_peek(lines))
        legacy_note_incomplete(profile);
    return legacy_java_read_names(lines, &legacy);
}
