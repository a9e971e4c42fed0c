#include "profile/profile.h"

#include <math.h>

#include "base/memory.h"

struct profile *profile_create(void)
{
    struct profile *profile = NEW(struct profile);
    profile_intern(profile, "");
    // So that an empty slice never means arithmetic on a null pointer.
    VECTOR_RESERVE(&profile->stacks, 1);
    VECTOR_RESERVE(&profile->values, 1);
    return profile;
}

#define COPY_VECTOR(vector)                                                                        \
    ((vector)->capacity = (vector)->count,                                                         \
     (vector)->items = copy_items((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector)))

static void *copy_items(const void *items, size_t count, size_t item_size)
{
    void *copy = memory_resize(NULL, count, item_size);
    return count ? memcpy(copy, items, count * item_size) : copy;
}

struct profile *profile_copy(const struct profile *profile)
{
    struct profile *copy = NEW(struct profile);
    *copy = *profile;
    copy->strings = (struct interner){0};
    VECTOR_EACH (string, &profile->strings.entries)
        interner_add(&copy->strings, string->data, string->size);
    COPY_VECTOR(&copy->sample_types);
    COPY_VECTOR(&copy->samples);
    COPY_VECTOR(&copy->values);
    COPY_VECTOR(&copy->stacks);
    COPY_VECTOR(&copy->labels);
    COPY_VECTOR(&copy->locations);
    COPY_VECTOR(&copy->lines);
    COPY_VECTOR(&copy->functions);
    COPY_VECTOR(&copy->mappings);
    COPY_VECTOR(&copy->comments);
    return copy;
}

struct profile *profile_copy_header(const struct profile *profile)
{
    struct profile *copy = profile_create();
    VECTOR_EACH (type, &profile->sample_types)
        profile_add_sample_type(copy, profile_text(profile, type->type),
                                profile_text(profile, type->unit));
    VECTOR_EACH (comment, &profile->comments)
        profile_add_comment(copy, profile_text(profile, *comment));
#define COPY_TEXT(field) copy->field = profile_intern(copy, profile_text(profile, profile->field))
    COPY_TEXT(period_type.type);
    COPY_TEXT(period_type.unit);
    COPY_TEXT(default_sample_type);
    COPY_TEXT(drop_frames);
    COPY_TEXT(keep_frames);
    COPY_TEXT(doc_url);
    copy->period = profile->period;
    copy->time_ns = profile->time_ns;
    copy->duration_ns = profile->duration_ns;
    return copy;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    interner_destroy(&profile->strings);
    VECTOR_FREE(&profile->sample_types);
    VECTOR_FREE(&profile->samples);
    VECTOR_FREE(&profile->values);
    VECTOR_FREE(&profile->stacks);
    VECTOR_FREE(&profile->labels);
    VECTOR_FREE(&profile->locations);
    VECTOR_FREE(&profile->lines);
    VECTOR_FREE(&profile->functions);
    VECTOR_FREE(&profile->mappings);
    VECTOR_FREE(&profile->comments);
    free(profile);
}

void profile_cleanup(struct profile **profile)
{
    profile_destroy(*profile);
}

int64_t value_from_double(double value)
{
    if (fabs(value) < 0x1p63)
        return (int64_t)value;
    if (isnan(value))
        return 0;
    return value < 0 ? INT64_MIN : INT64_MAX;
}

int64_t value_round(double value)
{
    return value_from_double(round(value));
}

void profile_add_sample_type(struct profile *profile, const char *type, const char *unit)
{
    string_id type_id = profile_intern(profile, type);
    VECTOR_PUSH(&profile->sample_types, {type_id, profile_intern(profile, unit)});
}

uint32_t profile_find_sample_type(const struct profile *profile, const char *type)
{
    string_id id = profile_find_string(profile, type);
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (profile->sample_types.items[i].type == id)
            return i;
    return PROFILE_NONE;
}

uint32_t profile_default_column(const struct profile *profile)
{
    uint32_t named =
        profile_find_sample_type(profile, profile_text(profile, profile->default_sample_type));
    return profile->default_sample_type && named != PROFILE_NONE
               ? named
               : (uint32_t)profile->sample_types.count - 1;
}

void profile_add_comment(struct profile *profile, const char *text)
{
    VECTOR_PUSH(&profile->comments, profile_intern(profile, text));
}

struct sample *profile_add_sample(struct profile *profile, size_t first_location)
{
    if (profile->stacks.count >= UINT32_MAX || profile->labels.count >= UINT32_MAX / 2)
        memory_exhausted();
    size_t type_count = profile->sample_types.count;
    memset(VECTOR_EXTEND(&profile->values, type_count), 0, type_count * sizeof(int64_t));
    struct sample *sample = VECTOR_EXTEND(&profile->samples, 1);
    *sample = (struct sample){.first_location = (uint32_t)first_location,
                              .depth = (uint32_t)(profile->stacks.count - first_location),
                              .first_label = (uint32_t)profile->labels.count};
    return sample;
}

void profile_add_label(struct profile *profile, struct label label)
{
    VECTOR_PUSH(&profile->labels, label);
    profile->samples.items[profile->samples.count - 1].label_count++;
}

void profile_add_text_label(struct profile *profile, const char *key, const char *text)
{
    struct label label = {.key = profile_intern(profile, key)};
    label.text = profile_intern(profile, text);
    if (label.text)
        profile_add_label(profile, label);
}

void profile_add_number_label(struct profile *profile, const char *key, int64_t number,
                              const char *unit)
{
    struct label label = {.key = profile_intern(profile, key), .number = number};
    label.unit = profile_intern(profile, unit);
    profile_add_label(profile, label);
}

const struct label *profile_find_label(const struct profile *profile, const struct sample *sample,
                                       string_id key)
{
    for (uint32_t i = 0; i < sample->label_count; i++)
        if (profile_label_at(profile, sample, i)->key == key)
            return profile_label_at(profile, sample, i);
    return NULL;
}

uint32_t profile_add_named_location(struct profile *profile, const char *name, const char *file)
{
    struct function function = {.name = profile_intern(profile, name)};
    function.file = profile_intern(profile, file);
    uint32_t index = (uint32_t)VECTOR_PUSH(&profile->functions, function);
    uint32_t line = (uint32_t)VECTOR_PUSH(&profile->lines, {.function = index});
    return (uint32_t)VECTOR_PUSH(&profile->locations,
                                 {.mapping = PROFILE_NONE, .first_line = line, .line_count = 1});
}

void profile_keep_samples(struct profile *profile,
                          bool (*keep)(struct profile *profile, struct sample *sample,
                                       void *context),
                          void *context)
{
    size_t kept = 0, type_count = profile->sample_types.count;
    VECTOR_EACH (sample, &profile->samples) {
        if (!keep(profile, sample, context))
            continue;
        memmove(profile->values.items + kept * type_count, profile_values(profile, sample),
                type_count * sizeof(int64_t));
        profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    profile->values.count = kept * type_count;
}
