#include "base/map.h"
#include "base/memory.h"
#include "report/graph.h"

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
    edge->divisor = value_add(edge->divisor, use.divisor);
    noise_add(&edge->noise, use.noise);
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
                           .divisor = view_divisor(graph->view, sample),
                           .last_sample = number,
                           .noise = view_noise(graph->view, sample)};
        for (uint32_t i = use.weight || use.divisor || use.noise.variance > 0 ? sample->depth : 0;
             i-- > 0;) {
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
}

void graph_trim_edges(struct graph *graph)
{
    size_t kept = 0;
    VECTOR_EACH (edge, &graph->edges)
        if (value_abs(edge->weight) >= graph->edge_cutoff)
            graph->edges.items[kept++] = *edge;
    graph->dropped_edges = graph->edges.count - kept;
    graph->edges.count = kept;
}

static int compare_edges(const void *left, const void *right, void *graph)
{
    const struct edge *a = left, *b = right;
    int order = COMPARE(value_abs(b->weight), value_abs(a->weight));
    if (!order && a->caller != b->caller)
        order = strcmp(graph_label(graph, a->caller), graph_label(graph, b->caller));
    return order ? order : strcmp(graph_label(graph, a->callee), graph_label(graph, b->callee));
}

void graph_sort_edges(struct graph *graph)
{
    if (graph->edges.count)
        qsort_r(graph->edges.items, graph->edges.count, sizeof(struct edge), compare_edges, graph);
}

struct edge_index graph_index_edges(const struct graph *graph, bool by_callee)
{
    size_t nodes = interner_count(&graph->table.keys);
    struct edge_index index = {NEW_ARRAY(uint32_t, nodes + 2),
                               NEW_ARRAY(uint32_t, graph->edges.count)};
    VECTOR_EACH (edge, &graph->edges)
        index.first[(by_callee ? edge->callee : edge->caller) + 2]++;
    for (size_t i = 2; i < nodes + 2; i++)
        index.first[i] += index.first[i - 1];
    for (uint32_t i = 0; i < graph->edges.count; i++)
        index.edges[index.first[(by_callee ? graph->edges.items[i].callee
                                           : graph->edges.items[i].caller) +
                                1]++] = i;
    return index;
}

void edge_index_destroy(struct edge_index *index)
{
    free(index->first);
    free(index->edges);
}
