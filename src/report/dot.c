// The call graph in Graphviz's language.
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/error_bars.h"
#include "report/findings.h"
#include "report/reports.h"
#include "report/sketch.h"

// Inside a quoted string. A newline becomes `line_end`, one of Graphviz's.
static void append_quoted(struct buffer *out, const char *text, const char *line_end)
{
    AUTO_FREE char *copy = memory_copy_string(text);
    AUTO(buffer_destroy) struct buffer printable = {0};
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        printable.size = 0;
        text_append_fitted(&printable, line, 2000); // Graphviz refuses very long strings
        for (const char *next = buffer_text(&printable); *next; next++) {
            if (*next == '&')
                buffer_puts(out, "&amp;");
            else
                buffer_printf(out, "%s%c", strchr("\\\"", *next) ? "\\" : "", *next);
        }
        buffer_puts(out, rest ? line_end : "");
    }
}

// From grey to red for cost, and to green for savings. `strength` is 1 for a line.
static struct short_text color_of(int64_t value, int64_t total, double strength)
{
    double heat = total ? sqrt(fmin(fabs((double)value / (double)total), 1)) : 0,
           grey = 0.96 - 0.36 * strength;
    int strong = (int)(255 * (grey + (1 - grey) * heat / 3)),
        weak = (int)(255 * grey * (1 - strength * heat));
    struct short_text color;
    snprintf(color.text, sizeof color.text, "#%02x%02x%02x", value < 0 ? weak : strong,
             value < 0 ? strong : weak, weak);
    return color;
}

static void append_figure(const struct view *view, const char *lead, int64_t value,
                          struct buffer *out)
{
    struct short_text share = unit_percentage(value, view->total);
    buffer_printf(out, "\n%s%s (%s)", lead, view_format(view, value).text,
                  share.text + strspn(share.text, " "));
}

static void append_interval(const struct view *view, struct interval interval, struct buffer *out)
{
    AUTO_FREE char *bar = error_bar_text(view, interval);
    buffer_printf(out, " %s", bar);
}

static void print_node(struct graph *graph, const struct error_bars *bars, uint32_t index,
                       size_t number, int64_t largest_flat, struct buffer *out)
{
    enum {
        LONGEST_NAME = 56
    };
    const struct view *view = graph->view;
    int64_t flat = node_flat(&graph->nodes[index]), cum = node_cum(&graph->nodes[index]);
    AUTO(buffer_destroy) struct buffer label = {0};
    text_append_fitted(&label, graph_label(graph, index), LONGEST_NAME);
    if (flat)
        append_figure(view, "", flat, &label);
    if (flat && bars->flat)
        append_interval(view, bars->flat[index], &label);
    if (cum != flat)
        append_figure(view, flat ? "of " : "0 of ", cum, &label);
    if (cum != flat && bars->cum)
        append_interval(view, bars->cum[index], &label);
    buffer_printf(out, "N%zu [label=\"", number);
    append_quoted(out, buffer_text(&label), "\\n");
    double font_size =
        8 + (largest_flat ? ceil(16 * sqrt(fabs((double)flat / (double)largest_flat))) : 0);
    buffer_printf(out, "\" id=\"node%zu\" fontsize=%.0f shape=box tooltip=\"", number, font_size);
    AUTO_FREE char *tooltip =
        string_format("%s (%s)", graph_label(graph, index), view_format(view, cum).text);
    append_quoted(out, tooltip, " ");
    buffer_printf(out, "\" color=\"%s\" fillcolor=\"%s\"]\n", color_of(cum, view->total, 1).text,
                  color_of(cum, view->total, 0.2).text);
}

static void print_tags(const struct view *view, const struct sketch *sketch, uint32_t node,
                       size_t number, struct buffer *out)
{
    size_t first = node ? VECTOR_UPPER_BOUND(&sketch->tags, node, node - 1) : 0,
           end = VECTOR_UPPER_BOUND(&sketch->tags, node, node);
    bool has_sizes = false;
    for (size_t i = first; i < end; i++)
        has_sizes |= sketch->tags.items[i].is_size;
    // A size's tag repeats the text labels, so those need none of their own.
    for (size_t i = first, shown = 0; i < end && shown < SKETCH_TAGS_FOR_A_NODE; i++) {
        const struct node_tag *tag = &sketch->tags.items[i];
        if (tag->is_size != has_sizes)
            continue;
        buffer_printf(out, "N%zu_%zu [label=\"", number, shown);
        append_quoted(out, view_text(view, tag->text), "\\n");
        buffer_printf(out, "\" fontsize=8 shape=box3d]\nN%zu -> N%zu_%zu [label=\" ", number,
                      number, shown++);
        append_quoted(out, view_format(view, tag->flat).text, "");
        buffer_puts(out, "\" weight=100]\n");
    }
}

static void print_edge(const struct view *view, const struct edge *edge, const size_t *numbers,
                       struct buffer *out)
{
    int64_t value = value_mean(edge->weight, edge->divisor);
    double share = view->total ? fmin(fabs((double)value / (double)view->total), 1) : 0;
    buffer_printf(out, "N%zu -> N%zu [label=\" ", numbers[edge->caller], numbers[edge->callee]);
    AUTO(buffer_destroy) struct buffer label = {0};
    buffer_puts(&label, view_format(view, value).text);
    if (view->options.errors)
        append_interval(view, noise_interval(&view->noise, value, edge->noise), &label);
    append_quoted(out, buffer_text(&label), "");
    buffer_printf(out, "%s\" weight=%.0f penwidth=%.1f color=\"%s\"%s]\n",
                  edge->is_inline ? "\\n (inline)" : "", 1 + floor(share * 100), 1 + share * 5,
                  color_of(value, view->total, 1).text,
                  edge->is_residual ? " style=\"dotted\"" : "");
}

struct error *report_dot(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, false);
    AUTO(sketch_destroy) struct sketch sketch;
    sketch_make(&sketch, &graph);
    graph_choose_unit(&graph);

    // A picture travels without the terminal's warnings, so its legend has them, and not the
    // records.
    AUTO(buffer_destroy) struct buffer legend = {0};
    view->hides_health = true;
    graph_print_legend(&graph, true, &legend);
    findings_print_warning(view->profile, &legend);
    buffer_puts(out, "digraph \"profile\" {\nnode [style=filled fillcolor=\"#f8f8f8\"]\nsubgraph "
                     "cluster_L { legend [shape=box fontsize=16 label=\"");
    append_quoted(out, buffer_text(&legend), "\\l");
    buffer_puts(out, "\"] }\n");

    AUTO_FREE size_t *numbers = NEW_ARRAY(size_t, interner_count(&graph.table.keys));
    AUTO(error_bars_destroy) struct error_bars bars;
    error_bars_find(&bars, &graph);
    int64_t largest_flat = 0;
    VECTOR_EACH (node, &graph.shown)
        largest_flat = MAX(largest_flat, value_abs(node_flat(&graph.nodes[*node])));
    for (size_t i = 0; i < graph.shown.count; i++) {
        numbers[graph.shown.items[i]] = i + 1;
        print_node(&graph, &bars, graph.shown.items[i], i + 1, largest_flat, out);
        print_tags(view, &sketch, graph.shown.items[i], i + 1, out);
    }
    VECTOR_EACH (edge, &graph.edges)
        if (numbers[edge->caller] && numbers[edge->callee])
            print_edge(view, edge, numbers, out);
    buffer_puts(out, "}\n");
    return NULL;
}
