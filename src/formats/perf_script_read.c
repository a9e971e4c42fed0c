#include "formats/perf_script.h"

#include <ctype.h>

#include "base/text.h"
#include "formats/limits.h"
#include "profile/main_binary.h"

// COMMAND PID[/TID] [[CPU]] [TIME:] [PERIOD] EVENT: [FRAME]. The command may hold blanks.
struct heading {
    size_t command_size, event_size;
    const char *event, *rest;
    int64_t pid, period; // the period is 0 if there is none
};

static bool parse_after_command(const char *text, struct heading *heading)
{
    int64_t ignored;
    if (!scan_integer(&text, &heading->pid) ||
        (*text == '/' && (text++, !scan_integer(&text, &ignored))) || *text != ' ')
        return false;
    if (scan_word(&text, "[") && !(scan_integer(&text, &ignored) && scan_word(&text, "]")))
        return false;
    text += strspn(text, " ");
    size_t time_size = strspn(text, "0123456789.");
    text += time_size && text[time_size] == ':' ? time_size + 1 : 0;
    if (!scan_integer(&text, &heading->period))
        heading->period = 0;
    heading->event = text + strspn(text, " ");
    if (!isalpha((unsigned char)*heading->event))
        return false;
    heading->event_size = strcspn(heading->event, " ") - 1;
    heading->rest = heading->event + heading->event_size + 1;
    return heading->event[heading->event_size] == ':';
}

static bool parse_heading(const char *line, struct heading *heading)
{
    enum {
        LONGEST_COMMAND = 64
    };
    for (size_t size = 1; size < LONGEST_COMMAND && line[size - 1] && line[size]; size++) {
        heading->command_size = size;
        if (line[size] == ' ' && line[size - 1] != ' ' && parse_after_command(line + size, heading))
            return true;
    }
    return false;
}

bool perf_script_detect(const char *line)
{
    struct heading heading;
    return parse_heading(line, &heading);
}

struct event {
    bool has_periods;
    uint32_t column;
};

struct reader {
    struct profile *profile;
    struct interner event_names, frame_texts;
    VECTOR(struct event) events;
    struct map mapping_by_file, function_by_names;
    size_t host_line; // of the inlined frames that are being read, or the line after them
};

static void reader_destroy(struct reader *reader)
{
    interner_destroy(&reader->event_names);
    interner_destroy(&reader->frame_texts);
    VECTOR_FREE(&reader->events);
    map_destroy(&reader->mapping_by_file);
    map_destroy(&reader->function_by_names);
}

static struct event *event_of(struct reader *reader, const struct heading *heading)
{
    uint32_t id = interner_add(&reader->event_names, heading->event, heading->event_size);
    if (id == reader->events.count)
        VECTOR_PUSH(&reader->events, {0});
    return &reader->events.items[id];
}

// A frame's line is indented by a tab, and a heading never is.
static bool is_heading(const struct text_lines *lines, const char *line, struct heading *heading)
{
    return *lines->lines.items[lines->next - 1] != '\t' && parse_heading(line, heading);
}

static struct error *add_types(struct reader *reader, struct text_lines *lines)
{
    struct profile *profile = reader->profile;
    struct heading heading;
    for (const char *line; (line = text_lines_take(lines));) {
        if (is_heading(lines, line, &heading))
            event_of(reader, &heading)->has_periods |= heading.period != 0;
        if (reader->events.count * 2 > LIMIT_SAMPLE_TYPES)
            return text_lines_fault(lines, "there are more events than the limit");
    }
    lines->next = 0;
    for (uint32_t i = 0; i < reader->events.count; i++) {
        const char *name = interner_get(&reader->event_names, i);
        bool is_only = reader->events.count == 1,
             is_time = text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock");
        AUTO_FREE char *counts = string_format("%s_samples", name);
        reader->events.items[i].column = (uint32_t)profile->sample_types.count;
        profile_add_sample_type(profile, is_only ? "samples" : counts, "count");
        if (reader->events.items[i].has_periods)
            profile_add_sample_type(profile, is_only && is_time ? "cpu" : name,
                                    is_time ? "nanoseconds" : "count");
        if (i == 0)
            profile->default_sample_type =
                profile->sample_types.items[profile->sample_types.count - 1].type;
    }
    return NULL;
}

// The parenthesis that opens a frame's module, or null.
static const char *module_in(const char *text)
{
    if (!text_ends_with(text, ")"))
        return NULL;
    const char *opening = text + strlen(text) - 1;
    for (int depth = 1; depth && opening > text;) {
        opening--;
        depth += (*opening == ')') - (*opening == '(');
    }
    return opening > text ? opening : NULL;
}

// ADDRESS SYMBOL[+0xOFFSET] (MODULE). Both names may hold blanks and parentheses.
static bool parse_frame(struct reader *reader, const char *text, struct location *location)
{
    struct profile *profile = reader->profile;
    *location = (struct location){.first_line = (uint32_t)profile->lines.count};
    if (!scan_hex(&text, &location->address) || *text != ' ')
        return false;
    const char *end = text + strlen(text) - 1, *opening = module_in(text);
    if (!opening)
        return false;
    string_id module = interner_add(&profile->strings, opening + 1, (size_t)(end - opening - 1));
    if (map_get(&reader->mapping_by_file, module) == MAP_NONE)
        map_put(
            &reader->mapping_by_file, module,
            (uint32_t)VECTOR_PUSH(&profile->mappings,
                                  {.limit = UINT64_MAX, .file = module, .has_functions = true}));
    location->mapping = map_get(&reader->mapping_by_file, module);

    size_t size = (size_t)MAX(opening - text - 2, 0);
    const char *plus = memrchr(++text, '+', size);
    if (plus && text_starts_with(plus, "+0x"))
        size = (size_t)(plus - text);
    string_id name = interner_add(&profile->strings, text, size);
    if (!name || text_equal(profile_text(profile, name), "[unknown]"))
        return true;
    // The module stands in for the file, so that namesakes in two of them stay apart.
    uint64_t key = map_key_of_pair(name, module);
    bool is_mangled = text[0] == '_' && (text[1] == 'Z' || text[1] == 'R');
    if (map_get(&reader->function_by_names, key) == MAP_NONE)
        map_put(
            &reader->function_by_names, key,
            (uint32_t)VECTOR_PUSH(&profile->functions, {name, is_mangled ? name : 0, module, 0}));
    VECTOR_PUSH(&profile->lines, {.function = map_get(&reader->function_by_names, key)});
    location->line_count = 1;
    return true;
}

static bool push_frame(struct reader *reader, const char *text)
{
    uint32_t index = interner_find(&reader->frame_texts, text, strlen(text));
    struct location location;
    if (index == INTERNER_NONE && !parse_frame(reader, text, &location))
        return false;
    if (index == INTERNER_NONE) {
        index = interner_add_string(&reader->frame_texts, text);
        VECTOR_PUSH(&reader->profile->locations, location);
    }
    VECTOR_PUSH(&reader->profile->stacks, index);
    return true;
}

static bool has_address_of(const char *line, const char *frame)
{
    return *line == '\t' &&
           strncmp(line + strspn(line, " \t"), frame, strcspn(frame, " ") + 1) == 0;
}

// perf gives "(inlined)" for the module of an inlined frame, which would part it from the same
// function's calls. Its module is that of its host: the next frame at its address that has one.
static bool push_chained_frame(struct reader *reader, const struct text_lines *lines,
                               const char *text)
{
    static const char mark[] = "(inlined)";
    if (!text_ends_with(text, mark))
        return push_frame(reader, text);
    char *const *line = lines->lines.items;
    size_t *host = &reader->host_line;
    for (*host = MAX(*host, lines->next); *host < lines->lines.count &&
                                          has_address_of(line[*host], text) &&
                                          text_ends_with(line[*host], mark);)
        ++*host;
    const char *module = *host < lines->lines.count && has_address_of(line[*host], text)
                             ? module_in(line[*host])
                             : NULL;
    AUTO_FREE char *placed =
        string_format("%.*s%s", (int)(strlen(text) - strlen(mark)), text, module ? module : mark);
    return push_frame(reader, placed);
}

struct error *perf_script_read(struct text_lines *lines, struct profile *profile)
{
    AUTO(reader_destroy) struct reader reader = {.profile = profile};
    TRY(add_types(&reader, lines));
    struct sample *sample = NULL;
    for (const char *line; (line = text_lines_take(lines));) {
        struct heading heading;
        if (is_heading(lines, line, &heading)) {
            const struct event *event = event_of(&reader, &heading);
            sample = profile_add_sample(profile, profile->stacks.count);
            profile_values(profile, sample)[event->column] = 1;
            if (event->has_periods)
                profile_values(profile, sample)[event->column + 1] = heading.period;
            AUTO_FREE char *command = string_format("%.*s", (int)heading.command_size, line);
            profile_add_text_label(profile, "comm", command);
            profile_add_number_label(profile, "pid", heading.pid, "");
            // With no call chain, the one frame follows the event. So may a tracepoint's fields.
            sample->depth = push_frame(&reader, heading.rest);
        } else if (!sample || !push_chained_frame(&reader, lines, line)) {
            return text_lines_fault(
                lines, "this is neither a sample's heading nor 'ADDRESS SYMBOL (MODULE)'");
        } else if (++sample->depth > LIMIT_STACK_DEPTH) {
            return text_lines_fault(lines, LIMIT_STACK_DEPTH_CAUSE);
        }
    }
    main_binary_put_first(profile);
    return NULL;
}
