// The call graph in callgrind's format, for KCachegrind.
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/graph.h"
#include "report/reports.h"

struct writer {
    struct graph *graph;
    struct interner modules, files, functions; // a name is spelled once, and then numbered
    struct buffer *out;
};

static void print_name(struct writer *writer, const char *key, struct interner *known,
                       const char *name)
{
    buffer_printf(writer->out, "%s=", key);
    uint32_t count = interner_count(known), id = *name ? interner_add_string(known, name) : 0;
    if (*name)
        buffer_printf(writer->out, "(%u)%s", id + 1, id == count ? " " : "");
    text_append_printable(writer->out, id == count ? name : "");
    buffer_putc(writer->out, '\n');
}

// Relative to the last cost line's, if that is shorter.
static struct short_text address_text(const struct node_key *previous, uint64_t address)
{
    struct short_text absolute, relative = {"*"};
    snprintf(absolute.text, sizeof absolute.text, "0x%" PRIx64, address);
    if (previous && previous->address != address)
        snprintf(relative.text, sizeof relative.text, "%+" PRId64,
                 (int64_t)(address - previous->address));
    return previous && strlen(relative.text) < strlen(absolute.text) ? relative : absolute;
}

static int64_t cost_of(const struct view *view, int64_t value)
{
    value = view_divide(view, value);
    return text_equal(view->options.unit, view->sample_unit)
               ? value
               : value_from_double(
                     unit_convert(value, view->sample_unit, view->options.unit).value);
}

static void print_calls(struct writer *writer, const struct edge_index *callees, uint32_t node)
{
    struct graph *graph = writer->graph;
    const struct view *view = graph->view;
    const struct node_key *caller = node_table_key(&graph->table, node);
    for (uint32_t at = callees->first[node]; at < callees->first[node + 1]; at++) {
        const struct edge *edge = &graph->edges.items[callees->edges[at]];
        const struct node_key *callee = node_table_key(&graph->table, edge->callee);
        if (callee->module != caller->module)
            print_name(writer, "cob", &writer->modules, view_text(view, callee->module));
        print_name(writer, "cfl", &writer->files, view_text(view, callee->file));
        print_name(writer, "cfn", &writer->functions, view_text(view, callee->name));
        // Sampling cannot count calls. With 0, callgrind_annotate takes the cost for the caller's
        // own.
        buffer_printf(writer->out, "calls=1 %s %" PRId64 "\n* * %" PRId64 "\n",
                      address_text(caller, callee->address).text, callee->line,
                      cost_of(view, value_mean(edge->weight, edge->divisor)));
    }
}

struct error *report_callgrind(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    view->options.granularity = BY_ADDRESSES;
    view->options.trim = false;
    // Costs are whole numbers, so a larger unit would cut a piece off every line's.
    if (text_is_any(view->options.unit, (const char *[]){"minimum", "auto", NULL}))
        view->options.unit = view->sample_unit;
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, true);
    graph_add_edges(&graph, NULL);
    graph_sort_edges(&graph);
    AUTO(edge_index_destroy) struct edge_index callees = graph_index_edges(&graph, false);

    AUTO_FREE char *event = string_format(
        "%s(%s)", view_text(view, view->profile->sample_types.items[view->column].type),
        view->options.unit);
    buffer_puts(out, "positions: instr line\nevents: ");
    text_append_printable(out, event);
    buffer_putc(out, '\n');
    struct writer writer = {.graph = &graph, .out = out};
    const struct node_key *previous = NULL;
    VECTOR_EACH (node, &graph.shown) {
        const struct node_key *key = node_table_key(&graph.table, *node);
        if (!previous || key->module != previous->module || key->file != previous->file ||
            key->name != previous->name) {
            buffer_putc(out, '\n');
            print_name(&writer, "ob", &writer.modules, view_text(view, key->module));
            print_name(&writer, "fl", &writer.files, view_text(view, key->file));
            print_name(&writer, "fn", &writer.functions, view_text(view, key->name));
        }
        buffer_printf(out, "%s %" PRId64 " %" PRId64 "\n",
                      address_text(previous, key->address).text, key->line,
                      cost_of(view, node_flat(&graph.nodes[*node])));
        print_calls(&writer, &callees, *node);
        previous = key;
    }
    interner_destroy(&writer.modules);
    interner_destroy(&writer.files);
    interner_destroy(&writer.functions);
    return NULL;
}
