// Ids are indexes plus one, and the string table is the model's own.
#include "formats/pprof.h"

#include "base/wire_write.h"
#include "formats/pprof_schema.h"

// Writes a message whose fields, numbered from 1, are these numbers.
#define PUT_NUMBERS(out, field, ...)                                                               \
    put_numbers(out, field, (const uint64_t[]){__VA_ARGS__},                                       \
                COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void put_numbers(struct buffer *out, uint32_t field, const uint64_t *values, size_t count)
{
    size_t start = wire_begin(out, field);
    for (uint32_t i = 0; i < count; i++)
        wire_put_number(out, i + 1, values[i]);
    wire_end(out, start);
}

static void put_sample(const struct profile *profile, const struct sample *sample,
                       struct buffer *out)
{
    size_t start = wire_begin(out, PPROF_SAMPLE);
    if (sample->depth) {
        size_t list = wire_begin(out, SAMPLE_LOCATION_ID);
        char *next = buffer_reserve(out, (size_t)sample->depth * WIRE_MAX_VARINT_SIZE);
        const uint32_t *stack = profile_stack(profile, sample);
        for (uint32_t i = 0; i < sample->depth; i++)
            next = wire_store_varint(next, stack[i] + 1);
        out->size = (size_t)(next - out->data);
        wire_end(out, list);
    }
    size_t list = wire_begin(out, SAMPLE_VALUE);
    for (size_t i = 0; i < profile->sample_types.count; i++)
        wire_put_varint(out, (uint64_t)profile_values(profile, sample)[i]);
    wire_end(out, list);

    for (uint32_t i = 0; i < sample->label_count; i++) {
        const struct label *label = profile_label_at(profile, sample, i);
        // A zero with no unit would vanish. Readers take a missing unit to be the key anyway.
        bool needs_unit = !label->text && !label->number && !label->unit;
        PUT_NUMBERS(out, SAMPLE_LABEL, label->key, label->text, (uint64_t)label->number,
                    needs_unit ? label->key : label->unit);
    }
    wire_end(out, start);
}

static void put_location(const struct profile *profile, size_t index, struct buffer *out)
{
    const struct location *location = &profile->locations.items[index];
    size_t start = wire_begin(out, PPROF_LOCATION);
    wire_put_number(out, LOCATION_ID, index + 1);
    wire_put_number(out, LOCATION_MAPPING_ID, (uint32_t)(location->mapping + 1));
    wire_put_number(out, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct line *line = profile_line_at(profile, location, i);
        PUT_NUMBERS(out, LOCATION_LINE, line->function + 1, (uint64_t)line->number,
                    (uint64_t)line->column);
    }
    wire_put_number(out, LOCATION_IS_FOLDED, location->is_folded);
    wire_end(out, start);
}

static void put_header(const struct profile *profile, struct buffer *out)
{
    wire_put_number(out, PPROF_DROP_FRAMES, profile->drop_frames);
    wire_put_number(out, PPROF_KEEP_FRAMES, profile->keep_frames);
    wire_put_number(out, PPROF_TIME_NANOS, (uint64_t)profile->time_ns);
    wire_put_number(out, PPROF_DURATION_NANOS, (uint64_t)profile->duration_ns);
    if (profile->period_type.type || profile->period_type.unit)
        PUT_NUMBERS(out, PPROF_PERIOD_TYPE, profile->period_type.type, profile->period_type.unit);
    wire_put_number(out, PPROF_PERIOD, (uint64_t)profile->period);
    if (profile->comments.count) {
        size_t list = wire_begin(out, PPROF_COMMENT);
        VECTOR_EACH (comment, &profile->comments)
            wire_put_varint(out, *comment);
        wire_end(out, list);
    }
    wire_put_number(out, PPROF_DEFAULT_SAMPLE_TYPE, profile->default_sample_type);
    wire_put_number(out, PPROF_DOC_URL, profile->doc_url);
}

void pprof_write(const struct profile *profile, struct buffer *out)
{
    VECTOR_EACH (type, &profile->sample_types)
        PUT_NUMBERS(out, PPROF_SAMPLE_TYPE, type->type, type->unit);
    VECTOR_EACH (sample, &profile->samples)
        put_sample(profile, sample, out);
    for (size_t i = 0; i < profile->mappings.count; i++) {
        const struct mapping *mapping = &profile->mappings.items[i];
        PUT_NUMBERS(out, PPROF_MAPPING, i + 1, mapping->start, mapping->limit, mapping->file_offset,
                    mapping->file, mapping->build_id, mapping->has_functions,
                    mapping->has_filenames, mapping->has_line_numbers, mapping->has_inline_frames);
    }
    for (size_t i = 0; i < profile->locations.count; i++)
        put_location(profile, i, out);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        PUT_NUMBERS(out, PPROF_FUNCTION, i + 1, function->name, function->system_name,
                    function->file, (uint64_t)function->start_line);
    }
    VECTOR_EACH (string, &profile->strings.entries)
        wire_put_bytes(out, PPROF_STRING, string->data, string->size);
    put_header(profile, out);
}
