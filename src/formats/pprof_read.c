// Fields may come in any order, so the top level is read in passes: first whatever the next
// pass refers to. Skipping a sub-message costs nothing, and no id has to be patched afterwards.
#include "formats/pprof.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/wire_read.h"
#include "formats/limits.h"
#include "formats/pprof_schema.h"

// Ids nearly always count from 1, and then need no table.
struct id_index {
    const char *kind;
    uint64_t counted; // ids 1 to this are at indexes 0 to this - 1
    struct map others;
};

struct parser {
    struct profile *profile;
    struct wire_source source;
    VECTOR(string_id) strings;
    struct id_index mappings, locations, functions;
    size_t sample_count, sample_bytes;
};

static inline uint32_t id_find(const struct id_index *index, uint64_t id)
{
    return id - 1 < index->counted ? (uint32_t)(id - 1) : map_get(&index->others, id);
}

static void id_define(struct parser *parser, struct id_index *index, uint64_t id, size_t position,
                      const struct wire_field *field)
{
    if (id == 0)
        wire_fail(&parser->source, field->position, "a %s has no id", index->kind);
    else if (id_find(index, id) != MAP_NONE)
        wire_fail(&parser->source, field->position, "two %ss have the id %" PRIu64, index->kind,
                  id);
    else if (id == position + 1 && position == index->counted)
        index->counted++;
    else
        map_put(&index->others, id, (uint32_t)position);
}

static string_id string_at(struct parser *parser, uint64_t index, const struct wire_field *field)
{
    if (index < parser->strings.count)
        return parser->strings.items[index];
    wire_fail(&parser->source, field->position, "string %" PRId64 " is beyond the table of %zu",
              (int64_t)index, parser->strings.count);
    return 0;
}

// Reads a message all of whose fields, numbered from 1 to `count`, are numbers.
static void read_numbers(const struct wire_field *outer, uint64_t *values, uint32_t count)
{
    struct wire_reader reader = wire_as_bytes(outer);
    for (struct wire_field field; wire_next(&reader, &field);)
        if (field.number >= 1 && field.number <= count)
            values[field.number] = wire_as_number(&field);
}

static struct value_type read_value_type(struct parser *parser, const struct wire_field *field)
{
    uint64_t values[VALUE_TYPE_UNIT + 1] = {0};
    read_numbers(field, values, VALUE_TYPE_UNIT);
    return (struct value_type){string_at(parser, values[VALUE_TYPE_TYPE], field),
                               string_at(parser, values[VALUE_TYPE_UNIT], field)};
}

static void read_mapping(struct parser *parser, const struct wire_field *field)
{
    uint64_t values[MAPPING_HAS_INLINE_FRAMES + 1] = {0};
    read_numbers(field, values, MAPPING_HAS_INLINE_FRAMES);
    struct mapping mapping = {
        .id = values[MAPPING_ID],
        .start = values[MAPPING_MEMORY_START],
        .limit = values[MAPPING_MEMORY_LIMIT],
        .file_offset = values[MAPPING_FILE_OFFSET],
        .file = string_at(parser, values[MAPPING_FILENAME], field),
        .build_id = string_at(parser, values[MAPPING_BUILD_ID], field),
        .has_functions = values[MAPPING_HAS_FUNCTIONS],
        .has_filenames = values[MAPPING_HAS_FILENAMES],
        .has_line_numbers = values[MAPPING_HAS_LINE_NUMBERS],
        .has_inline_frames = values[MAPPING_HAS_INLINE_FRAMES],
    };
    id_define(parser, &parser->mappings, mapping.id,
              VECTOR_PUSH(&parser->profile->mappings, mapping), field);
}

static void read_function(struct parser *parser, const struct wire_field *field)
{
    uint64_t values[FUNCTION_START_LINE + 1] = {0};
    read_numbers(field, values, FUNCTION_START_LINE);
    struct function function = {
        .name = string_at(parser, values[FUNCTION_NAME], field),
        .system_name = string_at(parser, values[FUNCTION_SYSTEM_NAME], field),
        .file = string_at(parser, values[FUNCTION_FILENAME], field),
        .start_line = (int64_t)values[FUNCTION_START_LINE],
    };
    id_define(parser, &parser->functions, values[FUNCTION_ID],
              VECTOR_PUSH(&parser->profile->functions, function), field);
}

static void read_line(struct parser *parser, const struct wire_field *field)
{
    uint64_t values[LINE_COLUMN + 1] = {0};
    read_numbers(field, values, LINE_COLUMN);
    uint32_t function = id_find(&parser->functions, values[LINE_FUNCTION_ID]);
    if (function == MAP_NONE)
        wire_fail(&parser->source, field->position,
                  "a line refers to function %" PRIu64 ", which is not defined",
                  values[LINE_FUNCTION_ID]);
    VECTOR_PUSH(&parser->profile->lines,
                {function, (int64_t)values[LINE_LINE], (int64_t)values[LINE_COLUMN]});
}

static void read_location(struct parser *parser, const struct wire_field *outer)
{
    struct profile *profile = parser->profile;
    struct location location = {.mapping = PROFILE_NONE,
                                .first_line = (uint32_t)profile->lines.count};
    struct wire_reader reader = wire_as_bytes(outer);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == LOCATION_ID)
            location.id = wire_as_number(&field);
        else if (field.number == LOCATION_MAPPING_ID) // pprof takes an unknown one for none
            location.mapping = id_find(&parser->mappings, wire_as_number(&field));
        else if (field.number == LOCATION_ADDRESS)
            location.address = wire_as_number(&field);
        else if (field.number == LOCATION_LINE)
            read_line(parser, &field);
        else if (field.number == LOCATION_IS_FOLDED)
            location.is_folded = wire_as_number(&field);
    }
    location.line_count = (uint32_t)profile->lines.count - location.first_line;
    id_define(parser, &parser->locations, location.id, VECTOR_PUSH(&profile->locations, location),
              outer);
}

static void read_label(struct parser *parser, const struct wire_field *field)
{
    uint64_t values[LABEL_NUM_UNIT + 1] = {0};
    read_numbers(field, values, LABEL_NUM_UNIT);
    struct label label = {.key = string_at(parser, values[LABEL_KEY], field)};
    if (values[LABEL_STR]) {
        label.text = string_at(parser, values[LABEL_STR], field);
    } else {
        label.number = (int64_t)values[LABEL_NUM];
        label.unit = string_at(parser, values[LABEL_NUM_UNIT], field);
    }
    if (label.text || label.number || label.unit)
        profile_add_label(parser->profile, label);
}

static void read_stack(struct parser *parser, const struct wire_field *field, struct sample *sample)
{
    struct profile *profile = parser->profile;
    struct wire_reader ids = wire_as_numbers(field);
    size_t room = MIN(wire_remaining(&ids), LIMIT_STACK_DEPTH - sample->depth);
    VECTOR_RESERVE(&profile->stacks, room);
    uint32_t *stack = profile->stacks.items + profile->stacks.count;
    const struct id_index locations = parser->locations;
    size_t depth = 0;
    for (; ids.next < ids.end && depth < room; depth++) {
        uint64_t id = wire_read_varint(&ids);
        stack[depth] = id_find(&locations, id);
        if (stack[depth] == MAP_NONE) {
            wire_fail(&parser->source, field->position,
                      "a sample refers to location %" PRIu64 ", which is not defined", id);
            return;
        }
    }
    if (ids.next < ids.end)
        wire_fail(&parser->source, field->position, LIMIT_STACK_DEPTH_CAUSE);
    profile->stacks.count += depth;
    sample->depth += (uint32_t)depth;
}

static void read_sample(struct parser *parser, const struct wire_field *outer)
{
    struct profile *profile = parser->profile;
    struct sample *sample = profile_add_sample(profile, profile->stacks.count);
    int64_t *values = profile_values(profile, sample);
    size_t value_count = 0, type_count = profile->sample_types.count;
    struct wire_reader reader = wire_as_bytes(outer);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == SAMPLE_LOCATION_ID) {
            read_stack(parser, &field, sample);
        } else if (field.number == SAMPLE_LABEL) {
            read_label(parser, &field);
        } else if (field.number == SAMPLE_VALUE) {
            for (struct wire_reader list = wire_as_numbers(&field); list.next < list.end;
                 value_count++) {
                int64_t value = (int64_t)wire_read_varint(&list);
                if (value_count < type_count)
                    values[value_count] = value;
            }
        }
    }
    if (value_count != type_count || type_count == 0)
        wire_fail(&parser->source, outer->position, "a sample has %zu values, for %zu sample types",
                  value_count, type_count);
}

static void read_strings(struct parser *parser, const struct wire_field *field)
{
    if (field->number == PPROF_SAMPLE) {
        parser->sample_count++;
        parser->sample_bytes += wire_remaining(&field->contents);
    }
    if (field->number == PPROF_TIME_NANOS) {
        if (parser->profile->time_ns)
            wire_fail(&parser->source, field->position,
                      "a second profile starts here; pass concatenated profiles as separate files");
        parser->profile->time_ns = (int64_t)wire_as_number(field);
    }
    if (field->number != PPROF_STRING)
        return;
    struct wire_reader text = wire_as_bytes(field);
    if (parser->strings.count == 0 && wire_remaining(&text))
        wire_fail(&parser->source, field->position, "the first string is not the empty one");
    VECTOR_PUSH(&parser->strings,
                interner_add(&parser->profile->strings, text.next, wire_remaining(&text)));
}

static void read_definitions(struct parser *parser, const struct wire_field *field)
{
    struct profile *profile = parser->profile;
    string_id *const texts[] = {[PPROF_DROP_FRAMES] = &profile->drop_frames,
                                [PPROF_KEEP_FRAMES] = &profile->keep_frames,
                                [PPROF_DEFAULT_SAMPLE_TYPE] = &profile->default_sample_type,
                                [PPROF_DOC_URL] = &profile->doc_url};
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        if (VECTOR_PUSH(&profile->sample_types, read_value_type(parser, field)) ==
            LIMIT_SAMPLE_TYPES)
            wire_fail(&parser->source, field->position,
                      "there are more than the limit of %zu sample types", LIMIT_SAMPLE_TYPES);
        break;
    case PPROF_MAPPING:
        read_mapping(parser, field);
        break;
    case PPROF_FUNCTION:
        read_function(parser, field);
        break;
    case PPROF_DURATION_NANOS:
        profile->duration_ns = (int64_t)wire_as_number(field);
        break;
    case PPROF_PERIOD_TYPE:
        profile->period_type = read_value_type(parser, field);
        break;
    case PPROF_PERIOD:
        profile->period = (int64_t)wire_as_number(field);
        break;
    case PPROF_COMMENT:
        for (struct wire_reader list = wire_as_numbers(field); list.next < list.end;)
            VECTOR_PUSH(&profile->comments, string_at(parser, wire_read_varint(&list), field));
        break;
    default:
        if (field->number < COUNT_OF(texts) && texts[field->number])
            *texts[field->number] = string_at(parser, wire_as_number(field), field);
    }
}

static void read_locations(struct parser *parser, const struct wire_field *field)
{
    if (field->number == PPROF_LOCATION)
        read_location(parser, field);
}

static void read_samples(struct parser *parser, const struct wire_field *field)
{
    if (field->number == PPROF_SAMPLE)
        read_sample(parser, field);
}

static inline void run_pass(struct parser *parser, struct wire_reader reader,
                            void (*visit)(struct parser *parser, const struct wire_field *field))
{
    for (struct wire_field field; wire_next(&reader, &field);)
        visit(parser, &field);
}

struct error *pprof_read(const void *data, size_t size, struct profile *profile)
{
    struct parser parser = {.profile = profile,
                            .mappings.kind = "mapping",
                            .locations.kind = "location",
                            .functions.kind = "function"};
    struct wire_reader reader = wire_reader_start(&parser.source, data, size);
    run_pass(&parser, reader, read_strings);
    if (parser.strings.count == 0)
        wire_fail(&parser.source, reader.end, "the profile ends without a string table");
    run_pass(&parser, reader, read_definitions);
    run_pass(&parser, reader, read_locations);
    // An id takes about two bytes. Pages that turn out not to be needed are never touched.
    if (!parser.source.error)
        VECTOR_RESERVE(&profile->stacks, MIN(parser.sample_bytes / 2, (size_t)1 << 24));
    run_pass(&parser, reader, read_samples);

    VECTOR_FREE(&parser.strings);
    map_destroy(&parser.mappings.others);
    map_destroy(&parser.locations.others);
    map_destroy(&parser.functions.others);
    return parser.source.error;
}
