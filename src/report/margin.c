#include "report/margin.h"

#include "base/text.h"
#include "report/style.h"

struct figures figures_of(const struct graph *graph, const struct error_bars *bars, uint32_t node)
{
    struct figures figures = {.flat = graph->nodes[node].flat, .cum = graph->nodes[node].cum};
    if (bars->flat) {
        figures.flat_noise = bars->flat_noise[node];
        figures.cum_noise = bars->cum_noise[node];
    }
    return figures;
}

void figures_add(struct figures *sum, const struct figures *more)
{
    sum->flat = value_add(sum->flat, more->flat);
    sum->cum = value_add(sum->cum, more->cum);
    noise_add(&sum->flat_noise, more->flat_noise);
    noise_add(&sum->cum_noise, more->cum_noise);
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
