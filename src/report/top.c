#include "base/memory.h"
#include "report/error_bars.h"
#include "report/json.h"
#include "report/reports.h"
#include "report/style.h"

enum {
    CALLED = 1,
    INLINED = 2
};

// For each node, how its callers reach it. Only a node that is inlined somewhere needs edges.
static unsigned char *find_inlining(struct graph *graph)
{
    size_t count = interner_count(&graph->table.keys);
    unsigned char *ways = NEW_ARRAY(unsigned char, count);
    AUTO_FREE bool *wanted = NEW_ARRAY(bool, count);
    bool any = false;
    VECTOR_EACH (node, &graph->shown)
        any |= wanted[*node] = graph->nodes[*node].may_be_inlined;
    if (any)
        graph_add_edges(graph, wanted);
    graph_trim_edges(graph);
    VECTOR_EACH (edge, &graph->edges)
        ways[edge->callee] |= edge->is_inline ? INLINED : CALLED;
    return ways;
}

static void print_json(struct graph *graph, const unsigned char *ways,
                       const struct error_bars *bars, struct buffer *out)
{
    static const char *const inlining[] = {"never", "never", "always", "sometimes"};
    const struct view *view = graph->view;
    json_t *root = report_json_start(view), *rows = json_array();
    VECTOR_EACH (index, &graph->shown) {
        const struct node *node = &graph->nodes[*index];
        json_t *row =
            json_pack("{so so so ss}", "name", json_of_text(graph_label(graph, *index)), "flat",
                      report_json_value(view, node_flat(node)), "cum",
                      report_json_value(view, node_cum(node)), "inlined", inlining[ways[*index]]);
        if (bars->flat) {
            json_object_set_new(row, "flat_interval",
                                report_json_interval(view, bars->flat[*index]));
            json_object_set_new(row, "cum_interval", report_json_interval(view, bars->cum[*index]));
        }
        json_array_append_new(rows, row);
    }
    json_object_set_new(root, "rows", rows);
    report_json_finish(root, out);
}

static void print_table(struct graph *graph, const unsigned char *ways,
                        const struct error_bars *bars, struct buffer *out)
{
    static const char *const marks[] = {"", "", " (inline)", " (partial-inline)"};
    const struct view *view = graph->view;
    const struct terminal *terminal = &view->options.terminal;
    int interval_width = bars->flat ? ERROR_BAR_WIDTH : 0;
    int bar_width = (int)terminal->width >= 80 + 2 * interval_width ? STYLE_BAR_WIDTH + 1 : 0;
    const char *interval = bars->flat ? " 95% interval" : "";
    graph_print_legend(graph, false, out);
    buffer_printf(out, "%s      flat  flat%%%-*s%*s   sum%%        cum   cum%%%s%s\n",
                  style_code(terminal, STYLE_BOLD), interval_width, interval, bar_width, "",
                  interval, style_code(terminal, STYLE_PLAIN));
    int64_t sum = 0;
    VECTOR_EACH (index, &graph->shown) {
        int64_t flat = node_flat(&graph->nodes[*index]), cum = node_cum(&graph->nodes[*index]);
        sum = value_add(sum, flat);
        buffer_printf(out, "%s%10s %s%s", style_code(terminal, style_of_share(flat, view->total)),
                      view_format(view, flat).text, unit_percentage(flat, view->total).text,
                      style_code(terminal, STYLE_PLAIN));
        if (bars->flat)
            error_bar_print(view, bars->flat[*index], out);
        if (bar_width) {
            buffer_putc(out, ' ');
            style_append_bar(out, terminal, flat, view->total);
        }
        buffer_printf(out, " %s %10s %s", unit_percentage(sum, view->total).text,
                      view_format(view, cum).text, unit_percentage(cum, view->total).text);
        if (bars->flat)
            error_bar_print(view, bars->cum[*index], out);
        buffer_puts(out, "  ");
        const char *mark = marks[ways[*index]];
        style_append_name(out, terminal, graph_label(graph, *index),
                          (size_t)(44 + bar_width + 2 * interval_width) + strlen(mark));
        buffer_printf(out, "%s%s%s\n", style_code(terminal, STYLE_DIM), mark,
                      style_code(terminal, STYLE_PLAIN));
    }
}

struct error *report_top(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, false);
    graph_keep_first(&graph, (size_t)MAX(view->options.node_count, 0));
    graph_choose_unit(&graph);
    AUTO_FREE unsigned char *ways = find_inlining(&graph);
    AUTO(error_bars_destroy) struct error_bars bars;
    error_bars_find(&bars, &graph);
    if (view->options.json)
        print_json(&graph, ways, &bars, out);
    else
        print_table(&graph, ways, &bars, out);
    return NULL;
}
