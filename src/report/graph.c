#include "report/graph.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

static size_t node_count_of(const struct graph *graph)
{
    return interner_count(&graph->table.keys);
}

static void sum_nodes(struct graph *graph)
{
    // Apart from the nodes, and small, because every frame of every sample touches one.
    struct running_sum {
        int64_t cum;
        size_t last_sample;
    };
    const struct profile *profile = graph->view->profile;
    AUTO_FREE struct running_sum *sums = NEW_ARRAY(struct running_sum, node_count_of(graph));
    const uint32_t *first = graph->table.first, *ids = graph->table.ids;
    bool has_inlining = first[profile->locations.count] != profile->locations.count;

    size_t number = 0;
    VECTOR_EACH (sample, &profile->samples) {
        int64_t value = view_value(graph->view, sample);
        if (!value || !sample->depth)
            continue;
        number++;
        const uint32_t *stack = profile_stack(profile, sample);
        struct node *leaf = &graph->nodes[ids[first[stack[0]]]];
        leaf->flat = value_add(leaf->flat, value);
        for (uint32_t i = 0; i < sample->depth; i++) {
            uint32_t at = has_inlining ? first[stack[i]] : stack[i];
            for (uint32_t end = has_inlining ? first[stack[i] + 1] : at + 1; at < end; at++) {
                struct running_sum *sum = &sums[ids[at]];
                sum->cum = value_add(sum->cum, sum->last_sample == number ? 0 : value);
                sum->last_sample = number;
            }
        }
    }
    for (size_t i = 0; i < node_count_of(graph); i++)
        graph->nodes[i].cum = sums[i].cum;
    for (size_t i = 0; i < profile->locations.count; i++)
        for (uint32_t at = first[i]; at + 1 < first[i + 1]; at++)
            graph->nodes[ids[at]].may_be_inlined = true;
}

const char *graph_label(struct graph *graph, uint32_t node)
{
    if (!graph->nodes[node].label)
        graph->nodes[node].label = node_label(graph->view, node_table_key(&graph->table, node));
    return graph->nodes[node].label;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
    struct graph *graph = context;
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct node *a = &graph->nodes[i], *b = &graph->nodes[j];
    int by_flat = COMPARE(value_abs(b->flat), value_abs(a->flat));
    int by_cum = COMPARE(value_abs(b->cum), value_abs(a->cum));
    int order = graph->view->options.by_cum ? by_cum : by_flat;
    if (!order)
        order = strcmp(graph_label(graph, i), graph_label(graph, j));
    if (!order)
        order = graph->view->options.by_cum ? by_flat : by_cum;
    return order ? order : COMPARE(i, j);
}

static void keep_only_shown(struct graph *graph)
{
    for (size_t i = 0; i < node_count_of(graph); i++)
        graph->nodes[i].is_kept = false;
    VECTOR_EACH (node, &graph->shown)
        graph->nodes[*node].is_kept = true;
}

void graph_build(struct graph *graph, struct view *view, bool by_module)
{
    *graph = (struct graph){.view = view};
    node_table_build(&graph->table, view, by_module);
    graph->nodes = NEW_ARRAY(struct node, node_count_of(graph));
    sum_nodes(graph);

    int64_t flat_sum = 0;
    for (uint32_t i = 0; i < node_count_of(graph); i++) {
        struct node *node = &graph->nodes[i];
        node->is_kept = true;
        if (node->flat || node->cum) {
            flat_sum = value_add(flat_sum, node->flat);
            VECTOR_PUSH(&graph->shown, i);
        }
    }
    if (view->options.trim) {
        graph->node_cutoff =
            value_abs(value_from_double((double)flat_sum * view->options.node_fraction));
        graph->edge_cutoff =
            value_abs(value_from_double((double)flat_sum * view->options.edge_fraction));
    }
    size_t kept = 0;
    VECTOR_EACH (node, &graph->shown)
        if (value_abs(graph->nodes[*node].cum) >= graph->node_cutoff)
            graph->shown.items[kept++] = *node;
    graph->dropped_nodes = graph->shown.count - kept;
    graph->untrimmed_nodes = graph->shown.count = kept;
    if (graph->dropped_nodes)
        keep_only_shown(graph);
    if (kept)
        qsort_r(graph->shown.items, kept, sizeof(uint32_t), compare_nodes, graph);
}

void graph_keep_first(struct graph *graph, size_t count)
{
    if (!graph->view->options.trim || !count || count >= graph->shown.count)
        return;
    graph->shown.count = count;
    keep_only_shown(graph);
}

static void add_to_edge(struct graph *graph, struct map *index_by_pair, struct edge use)
{
    uint64_t pair = map_key_of_pair(use.caller, use.callee);
    uint32_t index = map_get(index_by_pair, pair);
    if (index == MAP_NONE) {
        map_put(index_by_pair, pair, (uint32_t)VECTOR_PUSH(&graph->edges, use));
        return;
    }
    struct edge *edge = &graph->edges.items[index];
    if (edge->last_sample == use.last_sample)
        return;
    edge->last_sample = use.last_sample;
    edge->weight = value_add(edge->weight, use.weight);
    edge->is_inline &= use.is_inline;
    edge->is_residual |= use.is_residual;
}

void graph_add_edges(struct graph *graph, const bool *wanted)
{
    const struct profile *profile = graph->view->profile;
    const uint32_t *first = graph->table.first, *ids = graph->table.ids;
    AUTO(map_destroy) struct map index_by_pair = {0};
    graph->edges.count = 0;
    for (uint32_t number = 0; number < profile->samples.count; number++) {
        const struct sample *sample = &profile->samples.items[number];
        const uint32_t *stack = profile_stack(profile, sample);
        struct edge use = {.caller = PROFILE_NONE,
                           .weight = view_value(graph->view, sample),
                           .last_sample = number};
        for (uint32_t i = use.weight ? sample->depth : 0; i-- > 0;) {
            for (uint32_t end = first[stack[i] + 1], at = end; at-- > first[stack[i]];) {
                use.callee = ids[at];
                if (!graph->nodes[use.callee].is_kept) {
                    use.is_residual = true;
                    continue;
                }
                use.is_inline = at + 1 != end;
                if (use.caller != PROFILE_NONE && use.caller != use.callee &&
                    (!wanted || wanted[use.callee] || wanted[use.caller]))
                    add_to_edge(graph, &index_by_pair, use);
                use.caller = use.callee;
                use.is_residual = false;
            }
        }
    }
    size_t kept = 0;
    VECTOR_EACH (edge, &graph->edges)
        if (value_abs(edge->weight) >= graph->edge_cutoff)
            graph->edges.items[kept++] = *edge;
    graph->dropped_edges = graph->edges.count - kept;
    graph->edges.count = kept;
}

void graph_destroy(struct graph *graph)
{
    for (size_t i = 0; i < node_count_of(graph); i++)
        free(graph->nodes[i].label);
    free(graph->nodes);
    node_table_destroy(&graph->table);
    VECTOR_FREE(&graph->shown);
    VECTOR_FREE(&graph->edges);
}

void graph_choose_unit(struct graph *graph)
{
    int64_t smallest = 0;
    VECTOR_EACH (index, &graph->shown) {
        const struct node *node = &graph->nodes[*index];
        int64_t size = value_abs(node->flat ? node->flat : node->cum);
        if (size > 0 && (!smallest || size < smallest))
            smallest = size;
    }
    if (graph->shown.count)
        view_choose_unit(graph->view, smallest);
}

void graph_print_legend(const struct graph *graph, struct buffer *out)
{
    const struct view *view = graph->view;
    if (!view->options.compact_labels)
        view_print_header(view, out);
    int64_t shown = 0;
    VECTOR_EACH (node, &graph->shown)
        shown = value_add(shown, graph->nodes[*node].flat);
    struct short_text share = unit_percentage(shown, view->total);
    buffer_printf(out, "Showing nodes accounting for %s, %s of %s total\n",
                  view_format(view, shown).text, share.text + strspn(share.text, " "),
                  view_format(view, view->total).text);
    if (!view->total)
        return;
    if (graph->dropped_nodes)
        buffer_printf(out, "Dropped %zu node%s (cum <= %s)\n", graph->dropped_nodes,
                      graph->dropped_nodes > 1 ? "s" : "",
                      view_format(view, value_abs(value_from_double((double)view->total *
                                                                    view->options.node_fraction)))
                          .text);
    if (graph->shown.count && graph->shown.count < graph->untrimmed_nodes)
        buffer_printf(out, "Showing top %zu nodes out of %zu\n", graph->shown.count,
                      graph->untrimmed_nodes);
}
