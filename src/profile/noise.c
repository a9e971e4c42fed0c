#include "profile/noise.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/heap_scale.h"

#define RATE_PREFIX "#trueprof.one_sample_in_billionths="

// A whole number, since the locale of a program that uses our library may have a decimal comma.
char *noise_rate_comment(double rate)
{
    return string_format(RATE_PREFIX "%.0f", 1e9 / rate);
}

// 0 if the profile states none, or is a sum of several.
static double find_rate(const struct profile *profile)
{
    double rate = 0;
    int count = 0;
    VECTOR_EACH (comment, &profile->comments) {
        const char *text = profile_text(profile, *comment);
        if (text_starts_with(text, RATE_PREFIX) && ++count)
            rate = 1e9 / strtod(text + strlen(RATE_PREFIX), NULL);
    }
    return count == 1 && rate > 0 && rate <= 1 ? rate : 0;
}

static bool has_comment(const struct profile *profile, const char *text)
{
    VECTOR_EACH (comment, &profile->comments)
        if (text_equal(profile_text(profile, *comment), text))
            return true;
    return false;
}

static struct error *build_for_heap(struct noise_model *model, const struct profile *profile,
                                    uint32_t column, int64_t period)
{
    bool counts_objects =
        !text_equal(profile_text(profile, profile->sample_types.items[column].unit), "bytes");
    string_id key = profile_find_string(profile, "bytes"),
              interval_key = profile_find_string(profile, NOISE_INTERVAL_LABEL);
    double rate = period ? 0 : find_rate(profile);
    if (period <= 1 && !rate && (!period || interval_key == PROFILE_NONE))
        return period ? NULL
                      : error_create("the heap profile does not state its sampling interval");
    bool lacks_sizes = !counts_objects && has_comment(profile, NOISE_NO_SIZES),
         any_tagged = profile->samples.count == 0 || lacks_sizes;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        const struct label *tag = profile_find_label(profile, sample, key);
        const int64_t *values = profile_values(profile, sample);
        double value = (double)values[column], size = tag ? (double)tag->number : 0;
        any_tagged |= tag != NULL;
        // Buckets that were folded together have only their mean size.
        if (size <= 0 && !lacks_sizes && (column ^ 1) < profile->sample_types.count &&
            values[column ^ 1] > 0 && value > 0)
            size = counts_objects ? (double)values[column ^ 1] / value
                                  : value / (double)values[column ^ 1];
        size = fmax(size, 1);
        const struct label *own = profile_find_label(profile, sample, interval_key);
        double probability =
                   rate ? rate
                        : heap_probability(size,
                                           (double)(own && own->number > 0 ? own->number : period)),
               uncertain = value * (1 - probability);
        model->samples[i] =
            (struct noise){uncertain, uncertain * (counts_objects ? 1 : size) / probability};
    }
    model->event_size = counts_objects ? 0 : (double)period;
    return any_tagged ? NULL
                      : error_create("the heap profile has no bytes tags, from which its sample "
                                     "counts would follow");
}

static bool are_all_multiples(const struct profile *profile, uint32_t column, int64_t period)
{
    VECTOR_EACH (sample, &profile->samples)
        if (profile_values(profile, sample)[column] % period)
            return false;
    return true;
}

// The column that counts the samples behind `type`, or PROFILE_NONE.
static uint32_t find_counts(const struct profile *profile, const char *type)
{
    AUTO_FREE char *own_counts =
        string_format("%s%s", type, text_ends_with(type, "_samples") ? "" : "_samples");
    uint32_t counts = profile_find_sample_type(profile, own_counts);
    counts = counts != PROFILE_NONE ? counts : profile_find_sample_type(profile, "samples");
    return counts != PROFILE_NONE &&
                   text_equal(profile_text(profile, profile->sample_types.items[counts].unit),
                              "count")
               ? counts
               : PROFILE_NONE;
}

static struct error *build_for_counts(struct noise_model *model, const struct profile *profile,
                                      uint32_t column, uint32_t first_column, int64_t period)
{
    // Folded stacks are often weighted by period, and do not say so.
    const double implausible_total = 1e8, implausible_mean = 1e5;
    const struct value_type *type = &profile->sample_types.items[column];
    uint32_t counts = find_counts(profile, profile_text(profile, type->type));
    bool is_in_periods = period > 1 && type->type == profile->period_type.type &&
                         type->unit == profile->period_type.unit &&
                         are_all_multiples(profile, first_column + column, period);
    if (counts == PROFILE_NONE && !is_in_periods)
        return error_create("the profile does not say how many samples lie behind its %s figures",
                            profile_text(profile, type->type));

    double total_count = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t *values = profile_values(profile, &profile->samples.items[i]) + first_column;
        double value = (double)values[column],
               count = counts == PROFILE_NONE ? value / (double)period : (double)values[counts];
        if (count > 0)
            model->samples[i] = (struct noise){value, value * value / count};
        model->whole.uncertain += model->samples[i].uncertain;
        model->whole.variance += model->samples[i].variance;
        total_count += count;
    }
    if (period == 0 && counts == column &&
        total_count > fmin(implausible_total, implausible_mean * (double)profile->samples.count))
        return error_create(
            "its counts add up to %.3g, so they are weights and not numbers of samples",
            total_count);
    model->event_size = total_count > 0 ? model->whole.uncertain / total_count : 0;
    return NULL;
}

struct error *noise_model_build(struct noise_model *model, const struct profile *profile,
                                uint32_t column, uint32_t first_column, int64_t period)
{
    *model = (struct noise_model){.samples = NEW_ARRAY(struct noise, profile->samples.count)};
    if (has_comment(profile, NOISE_MIXED_PERIODS))
        return error_create(
            "it is a sum of heap profiles that were sampled at different intervals");
    VECTOR_EACH (sample, &profile->samples)
        if (profile_values(profile, sample)[first_column + column] < 0)
            return error_create("it is a difference, which has lost both sides' sample counts; "
                                "give the two profiles, with -base");
    if (text_equal(profile_text(profile, profile->period_type.type), "space"))
        return build_for_heap(model, profile, first_column + column, period);
    return build_for_counts(model, profile, column, first_column, period);
}

void noise_model_destroy(struct noise_model *model)
{
    free(model->samples);
}

// By Wilson and Hilferty: the cube root of a gamma variable is nearly normal.
static double gamma_quantile(double shape, double z)
{
    double root = shape > 0 ? 1 - 1 / (9 * shape) + z / (3 * sqrt(shape)) : 0;
    return root > 0 ? shape * root * root * root : 0;
}

// How far below and above its value a figure may be. `narrowing` is 1 unless its total is known.
static void find_reach(struct noise noise, double event_size, double narrowing, double *below,
                       double *above)
{
    double size =
        noise.uncertain > 0 && noise.variance > 0 ? noise.variance / noise.uncertain : event_size;
    double events = size > 0 ? fmax(noise.uncertain, 0) / size : 0;
    // The exact interval is wider than it needs to be; ease towards the mid-point one.
    double easing = 0.5 * events / (events + 8);
    *below = events > 0
                 ? size * events *
                       (1 - pow(gamma_quantile(events + easing, -NOISE_Z_95) / events, narrowing))
                 : 0;
    *above = size * (gamma_quantile(events + 1 - easing, NOISE_Z_95) - events) * narrowing;
}

struct interval noise_interval(const struct noise_model *model, int64_t value, struct noise noise)
{
    double below = 0, above = 0, whole = model->whole.uncertain;
    if (model->is_of_changes) {
        // One sample more than was seen, so that a few samples do not promise too much.
        below = above = NOISE_Z_95 * sqrt(noise.variance +
                                          (noise.variance > 0 ? pow(model->event_size, 2) / 2 : 0));
    } else if (whole > 0) {
        // The total is known, so a share near all of it is as sure as the remainder is.
        struct noise rest = {whole - noise.uncertain, model->whole.variance - noise.variance};
        double narrowing = sqrt(1 - fmin(noise.uncertain, fmax(rest.uncertain, 0)) / whole);
        if (noise.uncertain <= rest.uncertain)
            find_reach(noise, model->event_size, narrowing, &below, &above);
        else
            find_reach(rest.uncertain > whole * 1e-12 ? rest : (struct noise){0}, model->event_size,
                       narrowing, &above, &below);
        below = fmin(below, noise.uncertain);
        above = fmin(above, fmax(rest.uncertain, 0));
    } else if (value == 0) {
        find_reach(noise, model->event_size, 1, &below, &above);
    } else if (noise.uncertain >= 0.5) {
        // A figure with next to nothing extrapolated comes from blocks too large to be missed.
        find_reach(noise, model->event_size, 1, &below, &above);
        // Blocks are missed whole, so a few large ones may all have been seen.
        double block = noise.variance / noise.uncertain * (1 - noise.uncertain / (double)value);
        below = fmin(below + block * exp(-noise.uncertain * noise.uncertain / noise.variance / 10),
                     noise.uncertain);
    }
    return (struct interval){value_from_double(floor((double)value - below)),
                             value_from_double(ceil((double)value + above))};
}

double noise_variance_of_change(double live, double was_live, double born, double variances)
{
    // At most so much was born and is still live; the change then says how much died.
    born = fmin(fmax(born, 0), live);
    return live + was_live <= 0
               ? variances
               : variances * fmax(2 * born - (live - was_live), fabs(live - was_live)) /
                     (live + was_live);
}

double noise_threshold(size_t comparisons)
{
    double low = 0, high = 10, chance = 0.05 / (double)(comparisons ? comparisons : 1);
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return high;
}
