// The mapping section: lines of /proc/PID/maps, or START-END[:] [perms] [file] [(@OFFSET)] [ID].
#include <ctype.h>

#include "base/interner.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/legacy.h"
#include "profile/main_binary.h"

bool legacy_starts_mappings(const char *line)
{
    return strstr(line, "MAPPED_LIBRARIES:") || strstr(line, "--- Memory map: ---");
}

static size_t word_at(const char **text)
{
    *text += strspn(*text, " \t");
    return strcspn(*text, " \t");
}

static string_id take_word(struct profile *profile, const char **text)
{
    size_t size = word_at(text);
    *text += size;
    return interner_add(&profile->strings, *text - size, size);
}

// In /proc/PID/maps the path is the rest of the line, blanks and all.
static string_id intern_path(struct profile *profile, const char *text)
{
    text += strspn(text, " \t");
    return interner_add(&profile->strings, text, path_living_size(text));
}

// False for a line that is no mapping, or one that is not executable.
static bool parse_mapping(struct profile *profile, const char *text, struct mapping *mapping)
{
    *mapping = (struct mapping){0};
    if (!scan_hex(&text, &mapping->start))
        return false;
    scan_word(&text, "-");
    if (!scan_hex(&text, &mapping->limit))
        return false;
    scan_word(&text, ":");
    size_t size = word_at(&text);
    if (size && strspn(text, "-rwxps") >= size) {
        if (!memchr(text, 'x', size))
            return false;
        text += size;
    }
    const char *rest = text;
    uint64_t offset, device;
    int64_t inode;
    if (scan_hex(&rest, &offset) && scan_hex(&rest, &device) && scan_word(&rest, ":") &&
        scan_hex(&rest, &device) && scan_integer(&rest, &inode)) {
        mapping->file_offset = offset;
        mapping->file = intern_path(profile, rest);
        return true;
    }
    mapping->file = take_word(profile, &text);
    if (scan_word(&text, "(@") && scan_hex(&text, &mapping->file_offset))
        scan_word(&text, ")");
    word_at(&text);
    mapping->build_id =
        interner_add(&profile->strings, text, strspn(text, "0123456789abcdefABCDEF"));
    return true;
}

struct variable {
    const char *name, *value;
    size_t name_size;
};

static void expand(const char *line, const struct variable *variables, size_t count,
                   struct buffer *out)
{
    enum {
        LONGEST_LINE = 1 << 16
    };
    for (out->size = 0; *line && out->size < LONGEST_LINE; line++) {
        size_t i = 0;
        while (*line == '$' && i < count &&
               strncmp(line + 1, variables[i].name, variables[i].name_size) != 0)
            i++;
        if (*line == '$' && i < count) {
            buffer_puts(out, variables[i].value);
            line += variables[i].name_size;
        } else {
            buffer_putc(out, *line);
        }
    }
}

// A logger may have put "...file:123] " in front.
static const char *without_log_prefix(const char *line)
{
    const char *bracket = line + strcspn(line, "[]"), *digits = bracket;
    while (digits > line && isdigit((unsigned char)digits[-1]))
        digits--;
    return text_starts_with(bracket, "] ") && digits < bracket && digits > line && digits[-1] == ':'
               ? bracket + 2
               : line;
}

static bool fuse(struct mapping *last, const struct mapping *next)
{
    if (last->limit != next->start || (last->file && next->file && last->file != next->file) ||
        (last->build_id && next->build_id && last->build_id != next->build_id) ||
        (last->file_offset && next->file_offset &&
         last->file_offset + (last->limit - last->start) != next->file_offset))
        return false;
    last->limit = next->limit;
    last->file = next->file ? next->file : last->file;
    last->build_id = next->build_id ? next->build_id : last->build_id;
    return true;
}

static void parse_section(struct text_lines *lines, struct profile *profile)
{
    enum {
        MOST_VARIABLES = 64
    };
    struct variable variables[MOST_VARIABLES];
    size_t variable_count = 0;
    AUTO(buffer_destroy) struct buffer expanded = {0};
    for (const char *line; (line = text_lines_take(lines));) {
        line = without_log_prefix(line);
        expand(line, variables, variable_count, &expanded);
        struct mapping mapping;
        const char *equals = strchr(line, '=');
        if (parse_mapping(profile, buffer_text(&expanded), &mapping)) {
            if (!profile->mappings.count ||
                !fuse(&profile->mappings.items[profile->mappings.count - 1], &mapping))
                VECTOR_PUSH(&profile->mappings, mapping);
        } else if (equals && variable_count < MOST_VARIABLES) {
            line += strspn(line, " \t");
            variables[variable_count++] = (struct variable){
                line, equals + 1 + strspn(equals + 1, " \t"), strcspn(line, " \t=")};
        }
    }
}

static void settle_main_binary(struct profile *profile)
{
    enum {
        USUAL_START = 0x400000
    };
    struct mapping *mappings = profile->mappings.items;
    main_binary_put_first(profile);
    if (profile->mappings.count > 1 &&
        text_starts_with(profile_text(profile, mappings[0].file), "/anon_hugepage") &&
        mappings[0].limit == mappings[1].start)
        memmove(mappings, mappings + 1, --profile->mappings.count * sizeof *mappings);
    if (profile->mappings.count && mappings[0].start - mappings[0].file_offset == USUAL_START) {
        mappings[0].start = USUAL_START;
        mappings[0].file_offset = 0;
    }
}

static uint32_t mapping_for(struct profile *profile, uint64_t address)
{
    VECTOR_EACH (mapping, &profile->mappings)
        if (mapping->start <= address && address < mapping->limit)
            return (uint32_t)(mapping - profile->mappings.items);
    // The first part of a split mapping may have been left out.
    VECTOR_EACH (mapping, &profile->mappings) {
        if (mapping->file_offset && mapping->start - mapping->file_offset <= address &&
            address < mapping->start) {
            mapping->start -= mapping->file_offset;
            mapping->file_offset = 0;
            return (uint32_t)(mapping - profile->mappings.items);
        }
    }
    size_t count = profile->mappings.count;
    if (!count || profile->mappings.items[count - 1].limit != UINT64_MAX)
        VECTOR_PUSH(&profile->mappings, {.limit = UINT64_MAX});
    return (uint32_t)profile->mappings.count - 1;
}

void legacy_read_mappings(struct text_lines *lines, bool needs_heading, struct profile *profile)
{
    for (const char *line;
         needs_heading && (line = text_lines_take(lines)) && !legacy_starts_mappings(line);)
        ;
    parse_section(lines, profile);
    settle_main_binary(profile);
    VECTOR_EACH (location, &profile->locations)
        if (location->address)
            location->mapping = mapping_for(profile, location->address);
}
