#include "formats/speedscope.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/frame_list.h"

// Null if the column has a negative weight.
static json_t *column_as_json(const struct profile *profile, uint32_t column,
                              struct interner *shared_names)
{
    static const char *const known_units[] = {"nanoseconds", "microseconds", "milliseconds",
                                              "seconds",     "bytes",        NULL};
    AUTO(frame_list_destroy) struct frame_list list;
    frame_list_build(&list, profile, column);
    VECTOR_EACH (stack, &list.stacks)
        if (stack->value < 0)
            return NULL;
    // Frames are many and repeat, so each is one JSON value, shared.
    json_t *indexes = json_array(), *samples = json_array(), *weights = json_array();
    for (uint32_t i = 0; i < interner_count(&list.names); i++)
        json_array_append_new(
            indexes, json_integer(interner_add_string(shared_names, interner_get(&list.names, i))));
    int64_t total = 0;
    VECTOR_EACH (stack, &list.stacks) {
        json_t *frames = json_array();
        for (size_t i = 0; i < stack->depth; i++)
            json_array_append(frames, json_array_get(indexes, stack->frames[i]));
        json_array_append_new(samples, frames);
        json_array_append_new(weights, json_integer(stack->value));
        total = value_add(total, stack->value);
    }
    json_decref(indexes);
    const struct value_type *type = &profile->sample_types.items[column];
    const char *unit = profile_text(profile, type->unit);
    return json_pack("{ss so ss si sI so so}", "type", "sampled", "name",
                     json_of_text(profile_text(profile, type->type)), "unit",
                     text_is_any(unit, known_units) ? unit : "none", "startValue", 0, "endValue",
                     (json_int_t)total, "samples", samples, "weights", weights);
}

struct error *speedscope_write(const struct profile *profile, uint32_t column, struct buffer *out)
{
    AUTO(interner_destroy) struct interner names = {0};
    json_t *profiles = json_array(), *frames = json_array();
    json_t *root = json_pack("{ss ss si s{so} so}", "$schema",
                             "https://www.speedscope.app/file-format-schema.json", "exporter",
                             "trueprof", "activeProfileIndex", (int)column, "shared", "frames",
                             frames, "profiles", profiles);
    for (uint32_t i = 0; i < profile->sample_types.count; i++) {
        if (json_array_append_new(profiles, column_as_json(profile, i, &names)) != 0) {
            json_decref(root);
            return error_create("speedscope cannot show the negative values of a difference");
        }
    }
    for (uint32_t i = 0; i < interner_count(&names); i++)
        json_array_append_new(frames,
                              json_pack("{so}", "name", json_of_text(interner_get(&names, i))));
    json_append_and_release(out, root, JSON_COMPACT);
    return NULL;
}
