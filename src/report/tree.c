// Each node between its callers and its callees.
#include "base/memory.h"
#include "base/pattern.h"
#include "report/error_bars.h"
#include "report/reports.h"
#include "report/style.h"

enum {
    NAME_COLUMN = 62
};

static void print_edges(struct graph *graph, const struct edge_index *index, uint32_t node,
                        bool are_callers, struct buffer *out)
{
    const struct view *view = graph->view;
    for (uint32_t at = index->first[node]; at < index->first[node + 1]; at++) {
        const struct edge *edge = &graph->edges.items[index->edges[at]];
        buffer_printf(out, "%50s %s |   ", view_format(view, edge->weight).text,
                      unit_percentage(edge->weight, node_cum(&graph->nodes[node])).text);
        style_append_name(out, &view->options.terminal,
                          graph_label(graph, are_callers ? edge->caller : edge->callee),
                          NAME_COLUMN + 9);
        buffer_puts(out, edge->is_inline ? " (inline)" : "");
        AUTO_FREE char *bar =
            view->options.errors
                ? error_bar_text(view, noise_interval(&view->noise, edge->weight, edge->noise))
                : NULL;
        buffer_printf(out, "%s%s\n", bar ? " " : "", bar ? bar : "");
    }
}

static void print_node(struct graph *graph, const struct error_bars *bars, uint32_t index,
                       int64_t sum, struct buffer *out)
{
    const struct view *view = graph->view;
    const struct terminal *terminal = &view->options.terminal;
    int64_t flat = node_flat(&graph->nodes[index]), cum = node_cum(&graph->nodes[index]);
    buffer_printf(out, "%s%10s %s %s %10s %s                | ", style_code(terminal, STYLE_BOLD),
                  view_format(view, flat).text, unit_percentage(flat, view->total).text,
                  unit_percentage(sum, view->total).text, view_format(view, cum).text,
                  unit_percentage(cum, view->total).text);
    style_append_name(out, terminal, graph_label(graph, index), NAME_COLUMN);
    buffer_printf(out, "%s\n", style_code(terminal, STYLE_PLAIN));
    if (!bars->flat)
        return;
    error_bar_print(view, bars->flat[index], out);
    error_bar_print(view, bars->cum[index], out);
    buffer_puts(out, "              | (95% intervals)\n");
}

struct error *report_tree(struct view *view, const char *argument, struct buffer *out)
{
    static const char rule[] =
        "----------------------------------------------------------+-------------\n";
    AUTO_PATTERN struct pattern *pattern = NULL;
    if (argument) {
        TRY(pattern_compile(argument, false, &pattern));
        view->options.trim = false;
    }
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, false);
    graph_keep_first(&graph, view->options.node_count < 0 ? GRAPH_USUAL_NODES
                                                          : (size_t)view->options.node_count);
    graph_choose_unit(&graph);

    AUTO_FREE bool *is_printed = NEW_ARRAY(bool, interner_count(&graph.table.keys));
    bool any = false;
    VECTOR_EACH (node, &graph.shown)
        any |= is_printed[*node] = !pattern || pattern_matches(pattern, graph_label(&graph, *node));
    if (pattern && !any)
        return error_create("no function with samples matches %s", argument);
    graph_add_edges(&graph, is_printed);
    graph_trim_edges(&graph);
    graph_sort_edges(&graph);
    AUTO(edge_index_destroy)
    struct edge_index callers = graph_index_edges(&graph, true),
                      callees = graph_index_edges(&graph, false);
    AUTO(error_bars_destroy) struct error_bars bars;
    error_bars_find(&bars, &graph);

    graph_print_legend(&graph, false, out);
    buffer_printf(
        out, "%s      flat  flat%%   sum%%        cum   cum%%   calls calls%% + context \t \t \n",
        rule);
    int64_t sum = 0;
    VECTOR_EACH (node, &graph.shown) {
        if (!is_printed[*node])
            continue;
        sum = value_add(sum, node_flat(&graph.nodes[*node]));
        buffer_puts(out, rule);
        print_edges(&graph, &callers, *node, true, out);
        print_node(&graph, &bars, *node, sum, out);
        print_edges(&graph, &callees, *node, false, out);
    }
    buffer_puts(out, any ? rule : "");
    return pattern_check(pattern);
}
