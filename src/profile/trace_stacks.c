#include "profile/trace_stacks.h"

#include "base/text.h"

void trace_stacks_start(struct trace_stacks *stacks, const struct trace *trace,
                        struct profile *profile)
{
    *stacks = (struct trace_stacks){.trace = trace, .profile = profile};
    VECTOR_EACH (function, &trace->functions)
        map_put(&stacks->declared, map_key_of_pair(function->name, function->file),
                (uint32_t)(function - trace->functions.items));
}

static string_id copy_text(struct trace_stacks *stacks, string_id id)
{
    return profile_intern(stacks->profile, trace_text(stacks->trace, id));
}

static void add_line(struct trace_stacks *stacks, string_id name, string_id file, uint32_t number)
{
    uint64_t key = map_key_of_pair(name, file);
    uint32_t index = map_get(&stacks->function_by_key, key);
    if (index == MAP_NONE) {
        uint32_t declared = map_get(&stacks->declared, key);
        struct function known = declared == MAP_NONE ? (struct function){.system_name = name}
                                                     : stacks->trace->functions.items[declared];
        index =
            (uint32_t)VECTOR_PUSH(&stacks->profile->functions,
                                  {copy_text(stacks, name), copy_text(stacks, known.system_name),
                                   copy_text(stacks, file), known.start_line});
        map_put(&stacks->function_by_key, key, index);
    }
    VECTOR_PUSH(&stacks->profile->lines, {index, number, 0});
}

// Sets the location's mapping and address.
static void place(struct trace_stacks *stacks, const struct trace_frame *frame,
                  struct location *location)
{
    const struct trace_mapping *source = &stacks->trace->mappings.items[frame->mapping];
    const char *name = trace_text(stacks->trace, source->name);
    if (text_equal(name, TRACE_NO_ADDRESS) || (!*name && !frame->rel_pc))
        return;
    struct profile *profile = stacks->profile;
    location->mapping = interner_add(&stacks->mapping_keys, source, sizeof *source);
    if (location->mapping == profile->mappings.count)
        VECTOR_PUSH(&profile->mappings,
                    {.start = source->start,
                     .limit = source->end,
                     .file_offset = source->exact_offset,
                     .file = profile_intern(
                         profile, name + (text_starts_with(name, "/[") || text_equal(name, "/"))),
                     .build_id = copy_text(stacks, source->build_id)});
    struct mapping *mapping = &profile->mappings.items[location->mapping];
    uint64_t offset = frame->rel_pc - source->load_bias + source->start_offset;
    location->address = offset - source->exact_offset + source->start;
    // A range that was written with the first dump may have grown since.
    if (offset < mapping->file_offset) {
        mapping->start -= mapping->file_offset - offset;
        mapping->file_offset = offset;
    }
    mapping->limit = MAX(mapping->limit, location->address + 1);
    mapping->has_functions |= frame->name || frame->symbol_count;
    if (frame->symbol_count && stacks->trace->symbols.items[frame->first_symbol].file)
        mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
}

static uint32_t location_of(struct trace_stacks *stacks, uint32_t frame_index)
{
    uint32_t index = map_get(&stacks->location_by_frame, frame_index);
    if (index != MAP_NONE)
        return index;
    const struct trace_frame *frame = &stacks->trace->frames.items[frame_index];
    struct profile *profile = stacks->profile;
    struct location location = {.mapping = PROFILE_NONE,
                                .first_line = (uint32_t)profile->lines.count};
    place(stacks, frame, &location);
    uint64_t key[] = {frame->rel_pc, location.mapping,
                      map_key_of_pair(frame->name, frame->first_symbol)};
    index = interner_add(&stacks->location_keys, key, sizeof key);
    map_put(&stacks->location_by_frame, frame_index, index);
    if (index < profile->locations.count)
        return index;
    for (uint32_t i = 0; i < frame->symbol_count; i++) {
        const struct trace_symbol *symbol = &stacks->trace->symbols.items[frame->first_symbol + i];
        add_line(stacks, symbol->name, symbol->file, symbol->line);
    }
    if (!frame->symbol_count && frame->name)
        add_line(stacks, frame->original_name ? frame->original_name : frame->name, 0, 0);
    location.line_count = (uint32_t)profile->lines.count - location.first_line;
    VECTOR_PUSH(&profile->locations, location);
    return index;
}

static uint32_t named_location(struct trace_stacks *stacks, const char *name)
{
    string_id key = profile_intern(stacks->profile, name);
    uint32_t index = interner_add(&stacks->location_keys, &key, sizeof key);
    return index < stacks->profile->locations.count
               ? index
               : profile_add_named_location(stacks->profile, name, "");
}

struct sample *trace_stacks_add_sample(struct trace_stacks *stacks, uint32_t callsite,
                                       const char *stand_in)
{
    struct profile *profile = stacks->profile;
    size_t first = profile->stacks.count;
    uint32_t twin = map_get(&stacks->sample_by_callsite, callsite);
    if (callsite == TRACE_NONE && stand_in)
        VECTOR_PUSH(&profile->stacks, named_location(stacks, stand_in));
    if (callsite != TRACE_NONE && twin == MAP_NONE) {
        map_put(&stacks->sample_by_callsite, callsite, (uint32_t)profile->samples.count);
        for (; callsite != TRACE_NONE; callsite = stacks->trace->callsites.items[callsite].parent)
            VECTOR_PUSH(&profile->stacks,
                        location_of(stacks, stacks->trace->callsites.items[callsite].frame));
    }
    struct sample *sample = profile_add_sample(profile, first);
    if (twin != MAP_NONE) {
        sample->first_location = profile->samples.items[twin].first_location;
        sample->depth = profile->samples.items[twin].depth;
    }
    return sample;
}

void trace_stacks_destroy(struct trace_stacks *stacks)
{
    map_destroy(&stacks->declared);
    map_destroy(&stacks->function_by_key);
    map_destroy(&stacks->location_by_frame);
    map_destroy(&stacks->sample_by_callsite);
    interner_destroy(&stacks->mapping_keys);
    interner_destroy(&stacks->location_keys);
}
