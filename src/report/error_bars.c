#include "report/error_bars.h"

#include "base/memory.h"

void error_bars_find(struct error_bars *bars, const struct graph *graph)
{
    const struct view *view = graph->view;
    *bars = (struct error_bars){0};
    if (!view->options.errors)
        return;
    size_t samples = view->profile->samples.count, nodes = interner_count(&graph->table.keys);
    AUTO_FREE double *uncertain = NEW_ARRAY(double, samples),
                     *variances = NEW_ARRAY(double, samples);
    for (size_t i = 0; i < samples; i++) {
        uncertain[i] = view->noise.samples[i].uncertain;
        variances[i] = view->noise.samples[i].variance;
    }
    AUTO_FREE struct real_sum *parts = graph_sum_reals(graph, uncertain),
                              *spreads = graph_sum_reals(graph, variances);
    *bars =
        (struct error_bars){NEW_ARRAY(struct interval, nodes), NEW_ARRAY(struct interval, nodes)};
    VECTOR_EACH (shown, &graph->shown) {
        uint32_t i = *shown;
        struct noise flat = {parts[i].flat, spreads[i].flat}, cum = {parts[i].cum, spreads[i].cum};
        bars->flat[i] = noise_interval(&view->noise, graph->nodes[i].flat, flat);
        bars->cum[i] = noise_interval(&view->noise, graph->nodes[i].cum, cum);
    }
}

void error_bars_destroy(struct error_bars *bars)
{
    free(bars->flat);
    free(bars->cum);
}

char *error_bar_text(const struct view *view, struct interval interval)
{
    return string_format("[%s, %s]", view_format(view, interval.low).text,
                         view_format(view, interval.high).text);
}

void error_bar_print(const struct view *view, struct interval interval, struct buffer *out)
{
    AUTO_FREE char *text = error_bar_text(view, interval);
    buffer_printf(out, " %-*s", ERROR_BAR_WIDTH - 1, text);
}
