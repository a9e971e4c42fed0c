#include "formats/folded.h"

#include "base/text.h"
#include "formats/limits.h"
#include "profile/health.h"
#include "profile/units.h"

// Where the number that ends `line[0..size)` starts, or 0 if it has none behind a blank.
static size_t find_count(const char *line, size_t size)
{
    size_t start = size, digits = 0, points = 0;
    for (; start && strchr("0123456789.", line[start - 1]); start--)
        ++*(line[start - 1] == '.' ? &points : &digits);
    start -= start && line[start - 1] == '-';
    return digits && digits <= 18 && points <= 1 && start > 1 && strchr(" \t", line[start - 1])
               ? start
               : 0;
}

static size_t before_blanks(const char *line, size_t size)
{
    while (size && strchr(" \t", line[size - 1]))
        size--;
    return size;
}

struct survey {
    size_t stacks, with_two_counts, bad_lines, first_bad_line;
    bool has_fractions;
};

static struct error *survey_lines(struct text_lines *lines, struct survey *survey)
{
    for (const char *line; (line = text_lines_take(lines));) {
        size_t count = find_count(line, strlen(line));
        if (count) {
            size_t earlier = find_count(line, before_blanks(line, count));
            survey->stacks++;
            survey->with_two_counts += earlier != 0;
            survey->has_fractions |= strchr(line + (earlier ? earlier : count), '.') != NULL;
        } else if (lines->next == lines->lines.count && lines->lacks_last_newline &&
                   survey->stacks) {
            return text_lines_fault(lines, "the last stack is cut short");
        } else if (!text_starts_with(line, "//") && survey->bad_lines++ == 0) {
            survey->first_bad_line = lines->next;
        }
    }
    lines->next = survey->first_bad_line;
    if (survey->bad_lines * 3 > survey->stacks)
        return text_lines_fault(lines, "this is in no format that trueprof reads");
    if (survey->bad_lines && !lines->may_skip_bad)
        return text_lines_fault(
            lines, "this is not a stack and a count (--skip-bad-lines reads the other lines)");
    lines->next = 0;
    return survey->stacks ? NULL : error_create("there is nothing in it but comments");
}

static uint32_t location_named(struct profile *profile, struct map *location_by_name,
                               const char *name, size_t size)
{
    string_id id = interner_add(&profile->strings, name, size);
    uint32_t location = map_get(location_by_name, id);
    if (location == MAP_NONE) {
        location = profile_add_named_location(profile, profile_text(profile, id), "");
        map_put(location_by_name, id, location);
    }
    return location;
}

struct error *folded_read(struct text_lines *lines, struct profile *profile)
{
    struct survey survey = {0};
    TRY(survey_lines(lines, &survey));
    // One line alone could as well be a name that ends in a number.
    size_t columns = survey.with_two_counts == survey.stacks && survey.stacks > 1 ? 2 : 1;
    const char *unit = survey.has_fractions ? UNIT_MILLIONTHS : "count";
    profile_add_sample_type(profile, columns == 2 ? "before" : "samples", unit);
    if (columns == 2)
        profile_add_sample_type(profile, "after", unit);
    if (survey.bad_lines)
        health_add_to_profile(&(struct health){.skipped_lines = survey.bad_lines,
                                               .first_skipped_line = survey.first_bad_line},
                              profile);

    AUTO(map_destroy) struct map location_by_name = {0};
    for (const char *line; (line = text_lines_take(lines));) {
        size_t end = strlen(line), first = profile->stacks.count;
        if (!find_count(line, end))
            continue;
        int64_t values[2];
        for (size_t i = columns; i-- > 0;) {
            size_t count = find_count(line, end);
            values[i] = survey.has_fractions ? value_round(strtod(line + count, NULL) * 1e6)
                                             : strtoll(line + count, NULL, 10);
            end = before_blanks(line, count);
        }
        for (size_t start = end; end; end = start - (start > 0), start = end) {
            while (start && line[start - 1] != ';')
                start--;
            if (profile->stacks.count - first == LIMIT_STACK_DEPTH)
                return text_lines_fault(lines, LIMIT_STACK_DEPTH_CAUSE);
            VECTOR_PUSH(&profile->stacks,
                        location_named(profile, &location_by_name, line + start, end - start));
        }
        memcpy(profile_values(profile, profile_add_sample(profile, first)), values,
               columns * sizeof *values);
    }
    return NULL;
}
