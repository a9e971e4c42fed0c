#include "profile/main_binary.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"

static bool is_library(const char *file)
{
    for (const char *at = file; (at = strstr(at, ".so")); at++)
        if (!at[3] || ((at[3] == '.' || at[3] == '_') && isdigit((unsigned char)at[4])))
            return true;
    return false;
}

static bool may_be_program(const struct profile *profile, uint32_t mapping)
{
    if (mapping >= profile->mappings.count)
        return false;
    const char *file = profile_text(profile, profile->mappings.items[mapping].file);
    // perf puts "inlined" where a module would be.
    return *file && *file != '[' && !text_equal(path_base(file), "inlined") && !is_library(file);
}

static uint32_t find_program(const struct profile *profile)
{
    VECTOR_EACH (sample, &profile->samples) {
        if (!sample->depth)
            continue;
        uint32_t root = profile_stack(profile, sample)[sample->depth - 1];
        if (may_be_program(profile, profile->locations.items[root].mapping))
            return profile->locations.items[root].mapping;
    }
    for (uint32_t i = 0; i < profile->mappings.count; i++)
        if (may_be_program(profile, i))
            return i;
    return 0;
}

void main_binary_put_first(struct profile *profile)
{
    uint32_t program = find_program(profile);
    if (program == 0)
        return;
    struct mapping *mappings = profile->mappings.items, first = mappings[0];
    mappings[0] = mappings[program];
    mappings[program] = first;
    VECTOR_EACH (location, &profile->locations)
        if (location->mapping == 0 || location->mapping == program)
            location->mapping = program - location->mapping;
}
