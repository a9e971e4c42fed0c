#include "report/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/columns.h"
#include "profile/compare.h"
#include "profile/labels.h"
#include "profile/own_code.h"
#include "report/filters.h"
#include "report/names.h"
#include "report/short_names.h"

static struct error *unknown_column(const struct profile *profile, const char *wanted)
{
    AUTO(buffer_destroy) struct buffer names = {0};
    VECTOR_EACH (type, &profile->sample_types)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", profile_text(profile, type->type));
    return error_create("the profile has no sample type %s; it has %s", wanted,
                        buffer_text(&names));
}

static struct error *choose_column(const struct profile *profile, const char *wanted,
                                   uint32_t *column)
{
    if (profile->sample_types.count == 0)
        return error_create("the profile has no sample types, and so nothing to report");
    if (!wanted || !*wanted) {
        *column = profile_default_column(profile);
        return NULL;
    }
    char *end;
    unsigned long number = strtoul(wanted, &end, 10);
    *column =
        *end ? profile_find_sample_type(profile, wanted) : (uint32_t)MIN(number, PROFILE_NONE);
    // Legacy heap profiles call their only pair "objects" and "space".
    if (*column == PROFILE_NONE && text_starts_with(wanted, "inuse_"))
        *column = profile_find_sample_type(profile, wanted + strlen("inuse_"));
    return *column < profile->sample_types.count ? NULL : unknown_column(profile, wanted);
}

// With -diff_base it is the base's total.
static int64_t find_total(const struct view *view)
{
    const struct subtraction *subtraction = &view->options.subtraction;
    if (subtraction->is_relative_to_base)
        return columns_sum(view->profile, view->column - subtraction->pairing.column_count);
    string_id base_key = profile_find_string(view->profile, COMPARE_BASE_LABEL);
    int64_t totals[2] = {0, 0}, divisors[2] = {0, 0};
    VECTOR_EACH (sample, &view->profile->samples) {
        bool is_base =
            base_key != PROFILE_NONE && profile_find_label(view->profile, sample, base_key);
        for (int i = 0; i <= is_base; i++) {
            totals[i] = value_add(totals[i], value_abs(view_value(view, sample)));
            divisors[i] = value_add(divisors[i], view_divisor(view, sample));
        }
    }
    return value_mean(totals[totals[1] > 0], divisors[totals[1] > 0]);
}

struct error *view_model_noise(const struct view *view, uint32_t column, double new_scale,
                               struct noise_model *model)
{
    const struct pairing *pairing = &view->options.subtraction.pairing;
    if (!pairing->column_count)
        return noise_model_build(model, view->profile, column, 0, view->profile->period);
    column %= pairing->column_count;
    AUTO_FREE double *variances = NULL;
    TRY(noise_model_build(model, view->profile, column, 0, pairing->periods[0]));
    TRY(compare_variances(view->profile, pairing, column, new_scale, &variances));
    model->is_of_changes = true;
    for (size_t i = 0; i < view->profile->samples.count; i++)
        model->samples[i] = (struct noise){.variance = variances[i]};
    return NULL;
}

static struct error *model_noise(struct view *view, double new_scale)
{
    if (view->options.mean)
        return error_create("--errors has no intervals for -mean: a profile keeps sums, and not "
                            "the spread of what was summed");
    noise_model_destroy(&view->noise);
    return error_wrap(view_model_noise(view, view->column, new_scale, &view->noise),
                      "--errors has nothing to go by");
}

struct error *view_prepare(struct view *view, struct profile *profile,
                           const struct report_options *options)
{
    *view = (struct view){
        .profile = profile, .options = *options, .hides_health = options->terminal.width != 0};
    view->options.terminal.cut_names = &view->cut_names;
    view->options.terminal.keeps_names_whole = options->full_names;
    if (options->divide_by <= 0)
        return error_create("-divide_by must be above zero");
    TRY(choose_column(profile, options->sample_index, &view->column));
    const struct pairing *pairing = &options->subtraction.pairing;
    double new_scale = 1;
    if (pairing->column_count) {
        view->column %= pairing->column_count;
        if (options->subtraction.normalizes)
            new_scale = compare_normalizing_scale(profile, pairing, view->column);
        view->column += 2 * pairing->column_count;
    }
    view->sample_unit = profile_text(profile, profile->sample_types.items[view->column].unit);
    if (options->errors)
        TRY(model_noise(view, new_scale));
    struct noise whole = view->noise.whole;

    labels_find_units(profile, &view->unit_by_key);
    if (options->own_code)
        own_code_apply(profile);
    filters_add_tag_frames(view);
    view->total = find_total(view);
    TRY(filters_apply(view));
    if (options->relative_percentages)
        view->total = find_total(view);
    if (!options->merge_names)
        names_keep_apart(profile);

    // Again, for the samples that are left, whose shares are still of the unfiltered whole.
    if (options->errors)
        TRY(model_noise(view, new_scale));
    view->noise.whole = whole;
    return NULL;
}

void view_shorten_names(const struct view *view)
{
    if (view->options.terminal.width && !view->options.full_names && !view->options.json)
        short_names_apply(view->profile);
}

void view_destroy(struct view *view)
{
    cut_names_destroy(&view->cut_names);
    noise_model_destroy(&view->noise);
    map_destroy(&view->unit_by_key);
}

void view_apply_to_profile(const struct view *view)
{
    for (uint32_t i = 0; i < view->profile->sample_types.count; i++)
        columns_scale(view->profile, i, 1 / view->options.divide_by);
    VECTOR_EACH (location, &view->profile->locations) {
        if (view->options.no_inlines && location->line_count) {
            location->first_line += location->line_count - 1;
            location->line_count = 1;
        }
    }
}

int64_t view_divide(const struct view *view, int64_t value)
{
    return view->options.divide_by == 1
               ? value
               : value_from_double((double)value * (1 / view->options.divide_by));
}

struct short_text view_format(const struct view *view, int64_t value)
{
    return unit_format(view_divide(view, value), view->sample_unit, view->options.unit);
}

// pprof groups numbers by their rounded text, so 32769 and 32770 bytes are both "32kB", and it
// glues -unit to a pid. Here a number is rounded only if that loses nothing.
struct short_text view_format_label(const struct view *view, const struct label *label,
                                    const char *to)
{
    const char *unit = view_text(view, map_get(&view->unit_by_key, label->key));
    double hundredths = unit_convert(label->number, unit, to).value * 100;
    struct short_text exact;
    if (view->options.merge_names ||
        (unit_find(unit) && hundredths == (double)value_from_double(hundredths)))
        return unit_format(label->number, unit, to);
    snprintf(exact.text, sizeof exact.text, "%" PRId64 "%s", label->number,
             unit_find(unit) ? unit_find(unit)->symbol : "");
    return exact;
}

void view_choose_unit(struct view *view, int64_t smallest)
{
    if (!text_equal(view->options.unit, "minimum"))
        return;
    int64_t largest = view_divide(view, view->total);
    smallest = smallest ? view_divide(view, smallest) : largest;
    const char *unit = unit_convert(smallest, view->sample_unit, "auto").symbol;
    // Two decimals can show a hundredth of the unit.
    if (!text_equal(unit, unit_convert(largest, view->sample_unit, "auto").symbol) &&
        value_abs(smallest) / 100 < INT64_MAX / 10000 && smallest > INT64_MIN &&
        smallest * 100 < largest)
        unit = unit_convert(smallest * 100, view->sample_unit, "auto").symbol;
    view->options.unit = *unit ? unit : view->sample_unit;
}

static void print_line(struct buffer *out, const char *heading, const char *text)
{
    if (!*text)
        return;
    buffer_puts(out, heading);
    text_append_printable(out, text);
    buffer_putc(out, '\n');
}

static void print_times(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    struct tm local;
    char date[64];
    time_t seconds = profile->time_ns / NS_PER_SECOND;
    if (profile->time_ns && localtime_r(&seconds, &local) &&
        strftime(date, sizeof date, "%F %T %Z", &local))
        print_line(out, "Time: ", date);
    if (!profile->duration_ns)
        return;
    buffer_printf(out, "Duration: %s, Total samples = ",
                  unit_format(profile->duration_ns, "ns", "auto").text);
    text_append_printable(out, view_format(view, view->total).text);
    buffer_putc(out, ' ');
    struct quantity total = unit_convert(view->total, view->sample_unit, "nanoseconds");
    if (text_equal(total.symbol, "ns") && total.value != 0)
        buffer_printf(out, "(%s)",
                      unit_percentage(value_from_double(total.value), profile->duration_ns).text);
    buffer_putc(out, '\n');
}

void view_print_header(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    if (profile->mappings.count) {
        print_line(out, "File: ", path_base(view_text(view, profile->mappings.items[0].file)));
        print_line(out, "Build ID: ", view_text(view, profile->mappings.items[0].build_id));
    }
    VECTOR_EACH (comment, &profile->comments) {
        const char *text = view_text(view, *comment);
        if (*text != '#' && !(view->hides_health && text_starts_with(text, "trueprof.")))
            print_line(out, "", text);
    }
    AUTO_FREE char *type =
        string_format("%s%s", view->options.mean ? "mean_" : "",
                      view_text(view, profile->sample_types.items[view->column].type));
    print_line(out, "Type: ", type);
    print_line(out, "Doc: ", view_text(view, profile->doc_url));
    print_times(view, out);
}

void view_remark(const struct view *view, const char *format, ...)
{
    if (!view->options.remarks)
        return;
    AUTO(buffer_destroy) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    print_line(view->options.remarks, "trueprof: ", buffer_text(&text));
}
