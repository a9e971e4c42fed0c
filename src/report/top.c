#include "base/memory.h"
#include "report/graph.h"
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
    VECTOR_EACH (edge, &graph->edges)
        ways[edge->callee] |= edge->is_inline ? INLINED : CALLED;
    return ways;
}

static void print_json(struct graph *graph, const unsigned char *ways, struct buffer *out)
{
    static const char *const inlining[] = {"never", "never", "always", "sometimes"};
    json_t *root = report_json_start(graph->view), *rows = json_array();
    VECTOR_EACH (index, &graph->shown) {
        const struct node *node = &graph->nodes[*index];
        json_array_append_new(rows, json_pack("{so sI sI ss}", "name",
                                              report_json_text(graph_label(graph, *index)), "flat",
                                              (json_int_t)node->flat, "cum", (json_int_t)node->cum,
                                              "inlined", inlining[ways[*index]]));
    }
    json_object_set_new(root, "rows", rows);
    report_json_finish(root, out);
}

static void print_table(struct graph *graph, const unsigned char *ways, struct buffer *out)
{
    static const char *const marks[] = {"", "", " (inline)", " (partial-inline)"};
    const struct view *view = graph->view;
    const struct terminal *terminal = &view->options.terminal;
    int bar_width = terminal->width >= 100 ? STYLE_BAR_WIDTH + 1 : 0;
    graph_print_legend(graph, out);
    buffer_printf(out, "%s      flat  flat%%%*s   sum%%        cum   cum%%%s\n",
                  style_code(terminal, STYLE_BOLD), bar_width, "",
                  style_code(terminal, STYLE_PLAIN));
    int64_t sum = 0;
    VECTOR_EACH (index, &graph->shown) {
        const struct node *node = &graph->nodes[*index];
        sum = value_add(sum, node->flat);
        buffer_printf(
            out, "%s%10s %s%s ", style_code(terminal, style_of_share(node->flat, view->total)),
            view_format(view, node->flat).text, unit_percentage(node->flat, view->total).text,
            style_code(terminal, STYLE_PLAIN));
        if (bar_width) {
            style_append_bar(out, terminal, node->flat, view->total);
            buffer_putc(out, ' ');
        }
        buffer_printf(out, "%s %10s %s  ", unit_percentage(sum, view->total).text,
                      view_format(view, node->cum).text,
                      unit_percentage(node->cum, view->total).text);
        const char *mark = marks[ways[*index]];
        style_append_name(out, terminal, graph_label(graph, *index),
                          46 + (size_t)bar_width + strlen(mark));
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
    if (view->options.json)
        print_json(&graph, ways, out);
    else
        print_table(&graph, ways, out);
    return NULL;
}
