#include "profile/columns.h"

void columns_select(struct profile *profile, const uint32_t *columns, size_t count)
{
    bool is_unchanged = count == profile->sample_types.count;
    for (size_t i = 0; i < count; i++)
        is_unchanged &= columns[i] == i;
    if (is_unchanged)
        return;
    struct profile old = *profile;
    memset(&profile->values, 0, sizeof profile->values);
    memset(&profile->sample_types, 0, sizeof profile->sample_types);
    VECTOR_RESERVE(&profile->values, count * profile->samples.count);
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&profile->sample_types, old.sample_types.items[columns[i]]);
    VECTOR_EACH (sample, &old.samples)
        for (size_t i = 0; i < count; i++)
            VECTOR_PUSH(&profile->values, profile_values(&old, sample)[columns[i]]);
    VECTOR_FREE(&old.values);
    VECTOR_FREE(&old.sample_types);
}

void columns_scale(struct profile *profile, uint32_t column, double ratio)
{
    if (ratio == 1)
        return;
    VECTOR_EACH (sample, &profile->samples) {
        int64_t *value = &profile_values(profile, sample)[column];
        // Negation is exact, even past the 53 bits of a double.
        *value =
            ratio == -1 ? (int64_t)(0 - (uint64_t)*value) : value_round((double)*value * ratio);
    }
}

int64_t columns_sum(const struct profile *profile, uint32_t column)
{
    int64_t sum = 0;
    VECTOR_EACH (sample, &profile->samples)
        sum = value_add(sum, profile_values(profile, sample)[column]);
    return sum;
}
