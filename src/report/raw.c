// The profile's own entries, as text.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/label_groups.h"
#include "report/reports.h"

PRINTF_LIKE(2) static void print_line(struct buffer *out, const char *format, ...)
{
    AUTO(buffer_destroy) struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    text_append_printable(out, buffer_text(&line));
    buffer_putc(out, '\n');
}

// ".25" for 250 of 1000, and nothing for 0.
static struct short_text fraction_text(uint64_t part, int digits)
{
    struct short_text out;
    int size = snprintf(out.text, sizeof out.text, ".%0*" PRIu64, digits, part);
    while (size && strchr("0.", out.text[size - 1]))
        out.text[--size] = 0;
    return out;
}

// As Go spells a duration, cut to four characters.
static void print_duration(int64_t duration_ns, struct buffer *out)
{
    static const struct {
        uint64_t factor;
        int digits;
        const char *symbol;
    } units[] = {{NS_PER_SECOND, 9, "s"}, {NS_PER_MS, 6, "ms"}, {NS_PER_US, 3, "µs"}, {1, 0, "ns"}};
    uint64_t ns = (uint64_t)value_abs(duration_ns), minutes = ns / NS_PER_SECOND / 60;
    AUTO(buffer_destroy) struct buffer text = {0};
    buffer_puts(&text, duration_ns < 0 ? "-" : "");
    if (minutes >= 60)
        buffer_printf(&text, "%" PRIu64 "h", minutes / 60);
    if (minutes)
        buffer_printf(&text, "%" PRIu64 "m", minutes % 60);
    size_t i = 0;
    while (ns < units[i].factor)
        i++;
    ns -= minutes * 60 * NS_PER_SECOND;
    buffer_printf(&text, "%" PRIu64 "%s%s", ns / units[i].factor,
                  fraction_text(ns % units[i].factor, units[i].digits).text, units[i].symbol);
    int size = 0;
    for (int characters = 0; characters < 4 && text.data[size]; characters++)
        size += (int)text_character_size(text.data + size);
    print_line(out, "Duration: %.*s", size, text.data);
}

static void print_header(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    VECTOR_EACH (comment, &profile->comments)
        print_line(out, "Comment: %s", view_text(view, *comment));
    if (profile->doc_url)
        print_line(out, "Doc: %s", view_text(view, profile->doc_url));
    print_line(out, "PeriodType: %s %s", view_text(view, profile->period_type.type),
               view_text(view, profile->period_type.unit));
    print_line(out, "Period: %" PRId64, profile->period);
    struct tm local;
    char date[32], zone[32];
    if (profile->time_ns && localtime_r(&(time_t){profile->time_ns / NS_PER_SECOND}, &local) &&
        strftime(date, sizeof date, "%F %T", &local) &&
        strftime(zone, sizeof zone, "%z %Z", &local))
        print_line(out, "Time: %s%s %s", date,
                   fraction_text((uint64_t)profile->time_ns % NS_PER_SECOND, 9).text, zone);
    if (profile->duration_ns)
        print_duration(profile->duration_ns, out);
    AUTO(buffer_destroy) struct buffer types = {0};
    VECTOR_EACH (type, &profile->sample_types)
        buffer_printf(&types, "%s%s/%s%s", types.size ? " " : "", view_text(view, type->type),
                      view_text(view, type->unit),
                      type->type == profile->default_sample_type ? "[dflt]" : "");
    buffer_puts(out, "Samples:\n");
    print_line(out, "%s", buffer_text(&types));
}

static uint64_t id_of(uint64_t stated, size_t index)
{
    return stated ? stated : index + 1;
}

static void begin_label(const char *key, struct buffer *out)
{
    buffer_printf(out, "%s:[", key);
}

static void print_label(const struct view *view, const struct label *label, bool has_units,
                        struct buffer *out)
{
    if (label->text)
        buffer_puts(out, view_text(view, label->text));
    else
        buffer_printf(out, "%" PRId64 "%s%s", label->number, has_units ? " " : "",
                      view_text(view, label->unit));
}

static void print_sample(const struct view *view, const struct sample *sample, struct buffer *out)
{
    const struct profile *profile = view->profile;
    for (size_t i = 0; i < profile->sample_types.count; i++)
        buffer_printf(out, " %10" PRId64, profile_values(profile, sample)[i]);
    buffer_puts(out, ": ");
    for (uint32_t i = 0; i < sample->depth; i++) {
        uint32_t index = profile_stack(profile, sample)[i];
        buffer_printf(out, "%" PRIu64 " ", id_of(profile->locations.items[index].id, index));
    }
    buffer_putc(out, '\n');
    for (int is_numeric = 0; is_numeric <= 1; is_numeric++) {
        AUTO(buffer_destroy) struct buffer labels = {0};
        label_groups_print(view, sample,
                           &(struct label_style){is_numeric, begin_label, print_label, "]", " "},
                           &labels);
        if (labels.size)
            buffer_printf(out, "%16s%s\n", "", buffer_text(&labels));
    }
}

static void print_location(const struct view *view, size_t index, struct buffer *out)
{
    const struct profile *profile = view->profile;
    const struct location *location = &profile->locations.items[index];
    buffer_printf(out, "%6" PRIu64 ": 0x%" PRIx64 " ", id_of(location->id, index),
                  location->address);
    if (location->mapping != PROFILE_NONE)
        buffer_printf(out, "M=%" PRIu64 " ",
                      id_of(profile->mappings.items[location->mapping].id, location->mapping));
    buffer_printf(out, "%s%s", location->is_folded ? "[F] " : "", location->line_count ? "" : "\n");
    uint32_t first =
        view->options.no_inlines && location->line_count ? location->line_count - 1 : 0;
    for (uint32_t i = first; i < location->line_count; i++) {
        const struct line *line = profile_line_at(profile, location, i);
        const struct function *function = profile_function_of(profile, line);
        bool differs = function->name != function->system_name;
        print_line(out, "%*s%s %s:%" PRId64 ":%" PRId64 " s=%" PRId64 "%s%s%s", i == first ? 0 : 13,
                   "", view_text(view, function->name), view_text(view, function->file),
                   line->number, line->column, function->start_line, differs ? "(" : "",
                   differs ? view_text(view, function->system_name) : "", differs ? ")" : "");
    }
}

struct error *report_raw(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    const struct profile *profile = view->profile;
    print_header(view, out);
    VECTOR_EACH (sample, &profile->samples)
        print_sample(view, sample, out);
    buffer_puts(out, "Locations\n");
    for (size_t i = 0; i < profile->locations.count; i++)
        print_location(view, i, out);
    buffer_puts(out, "Mappings\n");
    for (size_t i = 0; i < profile->mappings.count; i++) {
        const struct mapping *mapping = &profile->mappings.items[i];
        print_line(out, "%" PRIu64 ": 0x%" PRIx64 "/0x%" PRIx64 "/0x%" PRIx64 " %s %s %s%s%s%s",
                   id_of(mapping->id, i), mapping->start, mapping->limit, mapping->file_offset,
                   view_text(view, mapping->file), view_text(view, mapping->build_id),
                   mapping->has_functions ? "[FN]" : "", mapping->has_filenames ? "[FL]" : "",
                   mapping->has_line_numbers ? "[LN]" : "",
                   mapping->has_inline_frames ? "[IN]" : "");
    }
    return NULL;
}

struct error *report_comments(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    VECTOR_EACH (comment, &view->profile->comments)
        print_line(out, "%s", view_text(view, *comment));
    return NULL;
}
