#include "api/builder.h"

#include "base/memory.h"
#include "profile/columns.h"
#include "profile/heap_scale.h"
#include "profile/noise.h"
#include "profile/unique_names.h"

static void scale_cpu(struct profile *profile)
{
    profile->sample_types.count = 0;
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    profile->period_type = profile->sample_types.items[1];
    VECTOR_EACH (sample, &profile->samples) {
        int64_t *values = profile_values(profile, sample);
        if (__builtin_mul_overflow(values[RAW_TAKEN], profile->period, &values[1]))
            values[1] = INT64_MAX;
    }
}

static void scale_heap(struct profile *profile, double rate, bool has_frees)
{
    static const char *const types[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                        "inuse_space"};
    size_t count = has_frees ? 4 : 2;
    columns_select(profile, (const uint32_t[]){RAW_TAKEN, RAW_TAKEN, RAW_LIVE, RAW_LIVE}, count);
    profile->sample_types.count = 0;
    for (size_t i = 0; i < count; i++)
        profile_add_sample_type(profile, types[i], i % 2 ? "bytes" : "count");
    profile->period_type.type = profile_intern(profile, "space");
    profile->period_type.unit = profile_intern(profile, "bytes");
    if (rate) {
        AUTO_FREE char *comment = noise_rate_comment(rate);
        profile_add_comment(profile, comment);
    }
    VECTOR_EACH (sample, &profile->samples) {
        uint64_t size =
            (uint64_t)profile_label_at(profile, sample, sample->label_count - 1)->number;
        double probability = rate ? rate : heap_probability((double)size, (double)profile->period),
               dither = random_unit(hash_pair((uint64_t)(sample - profile->samples.items), size));
        int64_t *values = profile_values(profile, sample);
        for (size_t i = 0; i < count; i += 2) {
            struct heap_estimate estimate =
                heap_scale((double)values[i], size, probability, dither);
            values[i] = estimate.objects;
            values[i + 1] = estimate.bytes;
        }
    }
}

struct profile *builder_finish(const struct trueprof_profile *builder)
{
    struct profile *profile = profile_copy(builder->raw);
    if (builder->kind == BUILDER_CPU)
        scale_cpu(profile);
    else
        scale_heap(profile, builder->rate, builder->has_frees);

    struct named_functions named = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        VECTOR_PUSH(&named.list, {i, i, "", ""});
    unique_names_apply(profile, &named);
    VECTOR_FREE(&named.list);
    return profile;
}
