#include "report/margin.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/style.h"

struct tally {
    int64_t value, divisor;
    struct noise noise;
    const struct sample *last;
};

static void count_once(struct tally *tally, const struct view *view, const struct sample *sample)
{
    if (tally->last == sample)
        return;
    tally->last = sample;
    tally->value = value_add(tally->value, view_value(view, sample));
    tally->divisor = value_add(tally->divisor, view_divisor(view, sample));
    noise_add(&tally->noise, view_noise(view, sample));
}

struct figures *figures_by_group(const struct graph *graph, const uint32_t *group_of_node,
                                 size_t count)
{
    const struct view *view = graph->view;
    const uint32_t *first = graph->table.first, *ids = graph->table.ids;
    AUTO_FREE struct tally *flat = NEW_ARRAY(struct tally, count),
                           *cum = NEW_ARRAY(struct tally, count);
    VECTOR_EACH (sample, &view->profile->samples) {
        const uint32_t *stack = profile_stack(view->profile, sample);
        for (uint32_t i = 0; i < sample->depth; i++) {
            for (uint32_t at = first[stack[i]]; at < first[stack[i] + 1]; at++) {
                uint32_t group = group_of_node[ids[at]];
                if (group == PROFILE_NONE)
                    continue;
                count_once(&cum[group], view, sample);
                if (i == 0 && at == first[stack[0]])
                    count_once(&flat[group], view, sample);
            }
        }
    }
    struct figures *figures = NEW_ARRAY(struct figures, count);
    for (size_t i = 0; i < count; i++)
        figures[i] =
            (struct figures){value_mean(flat[i].value, flat[i].divisor),
                             value_mean(cum[i].value, cum[i].divisor), flat[i].noise, cum[i].noise};
    return figures;
}

uint32_t *figures_new_groups(const struct graph *graph)
{
    size_t count = interner_count(&graph->table.keys);
    uint32_t *groups = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        groups[i] = PROFILE_NONE;
    return groups;
}

static void print_figure(const struct view *view, int64_t value, struct noise noise,
                         const char *zero, struct buffer *out)
{
    buffer_printf(out, "%10s", value ? view_format(view, value).text : zero);
    if (view->options.errors && value)
        error_bar_print(view, noise_interval(&view->noise, value, noise), out);
    else if (view->options.errors)
        buffer_repeat(out, ' ', ERROR_BAR_WIDTH);
}

static void print_both(const struct view *view, const struct figures *figures, const char *zero,
                       struct buffer *out)
{
    print_figure(view, figures->flat, figures->flat_noise, zero, out);
    buffer_putc(out, ' ');
    print_figure(view, figures->cum, figures->cum_noise, zero, out);
}

void margin_print_heading(const struct view *view, const char *title, const struct figures *figures,
                          struct buffer *out)
{
    buffer_printf(out, "%sROUTINE ======================== ",
                  style_code(&view->options.terminal, STYLE_BOLD));
    text_append_printable(out, title);
    buffer_printf(out, "%s\n", style_code(&view->options.terminal, STYLE_PLAIN));
    print_both(view, figures, view_format(view, 0).text, out);
    buffer_printf(out, " (flat, cum) %s of Total\n",
                  unit_percentage(figures->cum, view->total).text);
}

void margin_print(const struct view *view, const struct figures *figures, struct buffer *out)
{
    buffer_puts(out,
                style_code(&view->options.terminal,
                           figures->cum ? style_of_share(figures->cum, view->total) : STYLE_DIM));
    print_both(view, figures, ".", out);
}

size_t margin_width(const struct view *view)
{
    return 21 + (view->options.errors ? 2 * ERROR_BAR_WIDTH : 0);
}
