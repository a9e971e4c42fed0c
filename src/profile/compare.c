#include "profile/compare.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/columns.h"
#include "profile/health.h"
#include "profile/labels.h"
#include "profile/merge.h"

static struct error *add_up(struct profile **source, struct profile *base)
{
    AUTO(merger_destroy) struct merger merger = {0};
    TRY(merger_add(&merger, *source));
    profile_destroy(*source);
    *source = NULL;
    TRY(merger_add(&merger, base));
    *source = merger_finish(&merger);
    return NULL;
}

struct error *compare_subtract(struct profile **source, struct profile *base, bool keeps_base,
                               bool normalizes)
{
    TRY(merge_align_types(*source, base));
    for (uint32_t i = 0; i < base->sample_types.count; i++) {
        int64_t total = normalizes ? columns_sum(*source, i) : 0;
        if (normalizes)
            columns_scale(*source, i, total ? (double)columns_sum(base, i) / (double)total : 0);
        columns_scale(base, i, -1);
    }
    if (keeps_base)
        labels_add_to_all(base, COMPARE_BASE_LABEL, "true");
    return add_up(source, base);
}

static void widen(struct profile *profile, uint32_t count, uint32_t empty_half)
{
    AUTO_FREE uint32_t *columns = NEW_ARRAY(uint32_t, 2 * (size_t)count);
    for (uint32_t i = 0; i < count; i++)
        columns[i] = columns[count + i] = i;
    columns_select(profile, columns, 2 * (size_t)count);
    for (uint32_t i = 0; i < count; i++)
        columns_scale(profile, empty_half * count + i, 0);
}

bool compare_processes(const struct profile *first, const struct profile *second, bool *is_same)
{
    struct health a, b;
    bool are_ours = false;
    *is_same = false;
    VECTOR_EACH (comment, &first->comments) {
        if (!health_parse(profile_text(first, *comment), &a) || !a.pid)
            continue;
        VECTOR_EACH (other, &second->comments) {
            if (health_parse(profile_text(second, *other), &b) && b.pid) {
                are_ours = true;
                *is_same |= a.pid == b.pid && a.start_ns == b.start_ns;
            }
        }
        break;
    }
    return are_ours;
}

// What one process has allocated never falls. By chance, that holds of a dozen stacks in two
// separate runs once in four thousand times; randomized addresses that agree are as telling.
static bool looks_cumulative(const struct profile *paired, uint32_t count,
                             bool has_same_random_address)
{
    enum {
        ENOUGH_STACKS = 12
    };
    uint32_t column = profile_find_sample_type(paired, "alloc_objects");
    if (column == PROFILE_NONE)
        return false;
    // By stack alone: a legacy dump's tag is a mean, and changes.
    AUTO(interner_destroy) struct interner stacks = {0};
    AUTO_FREE int64_t *growth = NEW_ARRAY(int64_t, paired->samples.count);
    size_t old_stacks = 0;
    VECTOR_EACH (sample, &paired->samples) {
        const int64_t *values = profile_values(paired, sample);
        uint32_t id =
            interner_add(&stacks, profile_stack(paired, sample), sample->depth * sizeof(uint32_t));
        growth[id] = value_add(
            growth[id], (int64_t)((uint64_t)values[column] - (uint64_t)values[count + column]));
        old_stacks += values[count + column] != 0;
    }
    for (uint32_t i = 0; i < interner_count(&stacks); i++)
        if (growth[i] < 0)
            return false;
    return old_stacks >= ENOUGH_STACKS || has_same_random_address;
}

struct error *compare_pair(struct profile **source, struct profile *base, struct pairing *pairing)
{
    TRY(merge_align_types(*source, base));
    uint32_t count = (uint32_t)base->sample_types.count;
    *pairing = (struct pairing){count, {(*source)->period, base->period}, false};
    bool is_known = compare_processes(base, *source, &pairing->shares_samples);
    bool has_same_random_address = false;
    VECTOR_EACH (mapping, &base->mappings)
        VECTOR_EACH (other, &(*source)->mappings)
            has_same_random_address |=
                mapping->start == other->start && mapping->start >> 44 && !(mapping->start >> 47);

    widen(*source, count, 1);
    widen(base, count, 0);
    TRY(add_up(source, base));
    if (!is_known && pairing->periods[0] == pairing->periods[1])
        pairing->shares_samples = looks_cumulative(*source, count, has_same_random_address);
    return NULL;
}

double compare_normalizing_scale(const struct profile *paired, const struct pairing *pairing,
                                 uint32_t column)
{
    int64_t total = columns_sum(paired, column);
    return total ? (double)columns_sum(paired, pairing->column_count + column) / (double)total : 0;
}

void compare_add_changes(struct profile *paired, const struct pairing *pairing, bool normalizes)
{
    uint32_t count = pairing->column_count;
    AUTO_FREE uint32_t *columns = NEW_ARRAY(uint32_t, 3 * (size_t)count);
    for (uint32_t i = 0; i < 3 * count; i++)
        columns[i] = i % (2 * count);
    columns_select(paired, columns, 3 * (size_t)count);
    for (uint32_t i = 0; i < count; i++) {
        if (normalizes)
            columns_scale(paired, 2 * count + i, compare_normalizing_scale(paired, pairing, i));
        VECTOR_EACH (sample, &paired->samples) {
            int64_t *values = profile_values(paired, sample) + i;
            values[2 * count] = (int64_t)((uint64_t)values[2 * count] - (uint64_t)values[count]);
        }
    }
}

static double shared_variance(const struct profile *paired, const struct sample *sample,
                              uint32_t column, uint32_t count, const struct noise *now,
                              const struct noise *before)
{
    const char *type = profile_text(paired, paired->sample_types.items[column].type);
    if (text_starts_with(type, "alloc_"))
        return fabs(now->variance - before->variance);
    AUTO_FREE char *allocated_type =
        string_format("alloc_%s", type + strcspn(type, "_") + (strchr(type, '_') != NULL));
    uint32_t allocated = profile_find_sample_type(paired, allocated_type);
    const int64_t *values = profile_values(paired, sample);
    if (allocated == PROFILE_NONE || !text_starts_with(type, "inuse_"))
        return now->variance + before->variance;
    return noise_variance_of_change((double)values[column], (double)values[count + column],
                                    (double)values[allocated] - (double)values[count + allocated],
                                    now->variance + before->variance);
}

struct error *compare_variances(const struct profile *paired, const struct pairing *pairing,
                                uint32_t column, double new_scale, double **variances)
{
    uint32_t count = pairing->column_count;
    AUTO(noise_model_destroy) struct noise_model now = {0}, before = {0};
    TRY(noise_model_build(&now, paired, column, 0, pairing->periods[0]));
    TRY(noise_model_build(&before, paired, column, count, pairing->periods[1]));
    *variances = NEW_ARRAY(double, paired->samples.count);
    for (size_t i = 0; i < paired->samples.count; i++)
        (*variances)[i] =
            pairing->shares_samples && new_scale == 1
                ? shared_variance(paired, &paired->samples.items[i], column, count, &now.samples[i],
                                  &before.samples[i])
                : now.samples[i].variance * new_scale * new_scale + before.samples[i].variance;
    return NULL;
}
