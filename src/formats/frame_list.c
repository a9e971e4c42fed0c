#include "formats/frame_list.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/path.h"

static uint32_t name_of_address(struct frame_list *list, const struct profile *profile,
                                const struct location *location)
{
    string_id module = profile_module_of(profile, location);
    AUTO_FREE char *name =
        module ? string_format("%s+0x%" PRIx64, path_base(profile_text(profile, module)),
                               mapping_file_offset(&profile->mappings.items[location->mapping],
                                                   location->address))
               : string_format("0x%" PRIx64, location->address);
    return interner_add_string(&list->names, name);
}

void frame_list_build(struct frame_list *list, const struct profile *profile, uint32_t column)
{
    *list = (struct frame_list){0};
    AUTO_FREE uint32_t *name_plus_one = NEW_ARRAY(uint32_t, profile->functions.count);
    VECTOR(uint32_t) frames = {0};
    VECTOR_EACH (sample, &profile->samples) {
        int64_t value = profile_values(profile, sample)[column];
        frames.count = 0;
        for (uint32_t i = value ? sample->depth : 0; i-- > 0;) {
            const struct location *location =
                &profile->locations.items[profile_stack(profile, sample)[i]];
            if (!location->line_count)
                VECTOR_PUSH(&frames, name_of_address(list, profile, location));
            for (uint32_t j = location->line_count; j-- > 0;) {
                const struct line *line = profile_line_at(profile, location, j);
                const char *name = profile_text(profile, profile_function_of(profile, line)->name);
                if (!name_plus_one[line->function])
                    name_plus_one[line->function] =
                        interner_add_string(&list->names, *name ? name : "<unknown>") + 1;
                VECTOR_PUSH(&frames, name_plus_one[line->function] - 1);
            }
        }
        if (!value)
            continue;
        if (!frames.count)
            VECTOR_PUSH(&frames, interner_add_string(&list->names, "[no stack]"));
        uint32_t id =
            interner_add(&list->stack_keys, frames.items, frames.count * sizeof *frames.items);
        if (id == list->stacks.count)
            VECTOR_PUSH(&list->stacks, {interner_get(&list->stack_keys, id), frames.count, 0});
        list->stacks.items[id].value = value_add(list->stacks.items[id].value, value);
    }
    VECTOR_FREE(&frames);
}

void frame_list_destroy(struct frame_list *list)
{
    interner_destroy(&list->names);
    interner_destroy(&list->stack_keys);
    VECTOR_FREE(&list->stacks);
}
