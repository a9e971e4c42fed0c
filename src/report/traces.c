// Every sample, with its labels and its stack.
#include "base/memory.h"
#include "base/text.h"
#include "report/error_bars.h"
#include "report/label_groups.h"
#include "report/nodes.h"
#include "report/reports.h"
#include "report/style.h"

static void begin_label(const char *key, struct buffer *out)
{
    buffer_repeat(out, ' ', 10 - MIN(text_length(key), (size_t)10));
    buffer_printf(out, "%s:  ", key);
}

static void print_label(const struct view *view, const struct label *label, bool has_units,
                        struct buffer *out)
{
    (void)has_units;
    buffer_puts(out, label->text ? view_text(view, label->text)
                                 : view_format_label(view, label, "auto").text);
}

struct error *report_traces(struct view *view, const char *argument, struct buffer *out)
{
    static const char rule[] =
        "-----------+-------------------------------------------------------\n";
    (void)argument;
    AUTO(node_table_destroy) struct node_table table;
    node_table_build(&table, view, false);
    AUTO_FREE char **labels = NEW_ARRAY(char *, interner_count(&table.keys));
    view_print_header(view, out);
    buffer_puts(out, out->size ? "" : "\n");
    VECTOR_EACH (sample, &view->profile->samples) {
        if (!sample->depth)
            continue;
        buffer_puts(out, rule);
        for (int is_numeric = 0; is_numeric <= 1; is_numeric++)
            label_groups_print(
                view, sample, &(struct label_style){is_numeric, begin_label, print_label, "\n", ""},
                out);
        if (view->options.errors) {
            AUTO_FREE char *bar =
                error_bar_text(view, noise_interval(&view->noise, view_value(view, sample),
                                                    view_noise(view, sample)));
            buffer_printf(out, "       95%%:  %s\n", bar);
        }
        struct short_text value =
            view_format(view, value_mean(view_value(view, sample), view_divisor(view, sample)));
        for (uint32_t i = 0; i < sample->depth; i++) {
            uint32_t location = profile_stack(view->profile, sample)[i];
            for (uint32_t at = table.first[location]; at < table.first[location + 1];
                 at++, value.text[0] = 0) {
                char **label = &labels[table.ids[at]];
                *label = *label ? *label : node_label(view, node_table_key(&table, table.ids[at]));
                buffer_printf(out, "%10s   ", value.text);
                style_append_name(out, &view->options.terminal, *label, 22);
                buffer_puts(out, at + 1 < table.first[location + 1] ? " (inline)\n" : "\n");
            }
        }
    }
    buffer_puts(out, rule);
    for (uint32_t i = 0; i < interner_count(&table.keys); i++)
        free(labels[i]);
    return NULL;
}
