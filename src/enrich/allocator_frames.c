#include "enrich/allocator_frames.h"

#include "base/memory.h"
#include "base/text.h"

static bool is_operator_new(const struct profile *profile, const struct location *location)
{
    if (!location->line_count)
        return false;
    const struct line *physical = profile_line_at(profile, location, location->line_count - 1);
    const char *name = profile_text(profile, profile_function_of(profile, physical)->system_name);
    return text_starts_with(name, "_Znwm") || text_starts_with(name, "_Znam");
}

void allocator_frames_strip(struct profile *profile)
{
    AUTO_FREE bool *strips = NEW_ARRAY(bool, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++)
        strips[i] = is_operator_new(profile, &profile->locations.items[i]);
    VECTOR_EACH (sample, &profile->samples) {
        while (sample->depth > 1 && strips[*profile_stack(profile, sample)]) {
            sample->first_location++;
            sample->depth--;
        }
    }
}
