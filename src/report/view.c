#include "report/view.h"

#include <time.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/health.h"
#include "profile/own_code.h"
#include "report/names.h"
#include "report/style.h"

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
        *column = profile->default_sample_type
                      ? profile_find_sample_type(
                            profile, profile_text(profile, profile->default_sample_type))
                      : PROFILE_NONE;
        *column = MIN(*column, (uint32_t)profile->sample_types.count - 1);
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

struct error *view_prepare(struct view *view, struct profile *profile,
                           const struct report_options *options)
{
    *view = (struct view){.profile = profile, .options = *options};
    TRY(choose_column(profile, options->sample_index, &view->column));
    view->sample_unit = profile_text(profile, profile->sample_types.items[view->column].unit);
    VECTOR_EACH (sample, &profile->samples)
        view->total = value_add(view->total, value_abs(view_value(view, sample)));
    if (options->own_code)
        own_code_apply(profile);
    if (!options->merge_names)
        names_keep_apart(profile);
    return NULL;
}

struct short_text view_format(const struct view *view, int64_t value)
{
    return unit_format(value, view->sample_unit, view->options.unit);
}

void view_choose_unit(struct view *view, int64_t smallest)
{
    if (!text_equal(view->options.unit, "minimum"))
        return;
    smallest = smallest ? smallest : view->total;
    const char *unit = unit_convert(smallest, view->sample_unit, "auto").symbol;
    // Two decimals can show a hundredth of the unit.
    if (!text_equal(unit, unit_convert(view->total, view->sample_unit, "auto").symbol) &&
        smallest < INT64_MAX / 100 && smallest * 100 < view->total)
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
        // A person has been told in words what the health records say.
        if (*text != '#' && !(view->options.terminal.width && text_starts_with(text, "trueprof.")))
            print_line(out, "", text);
    }
    print_line(out, "Type: ", view_text(view, profile->sample_types.items[view->column].type));
    print_line(out, "Doc: ", view_text(view, profile->doc_url));
    print_times(view, out);
}

void view_print_routine(const struct view *view, const char *title, int64_t flat, int64_t cum,
                        struct buffer *out)
{
    buffer_printf(out, "%sROUTINE ======================== ",
                  style_code(&view->options.terminal, STYLE_BOLD));
    text_append_printable(out, title);
    buffer_printf(out, "%s\n%10s %10s (flat, cum) %s of Total\n",
                  style_code(&view->options.terminal, STYLE_PLAIN), view_format(view, flat).text,
                  view_format(view, cum).text, unit_percentage(cum, view->total).text);
}

void view_print_figures(const struct view *view, int64_t flat, int64_t cum, struct buffer *out)
{
    buffer_printf(
        out, "%s%10s %10s",
        style_code(&view->options.terminal, cum ? style_of_share(cum, view->total) : STYLE_DIM),
        flat ? view_format(view, flat).text : ".", cum ? view_format(view, cum).text : ".");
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
