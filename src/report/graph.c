#include "report/graph.h"

#include "base/memory.h"
#include "report/filters.h"

static size_t node_count_of(const struct graph *graph)
{
    return interner_count(&graph->table.keys);
}

// Apart from the nodes, and small, because every frame of every sample touches one.
struct running_sum {
    int64_t cum;
    size_t last_sample;
};

// With `divisors`, it sums the column that -mean divides by.
static void sum_nodes(struct graph *graph, bool divisors)
{
    const struct profile *profile = graph->view->profile;
    AUTO_FREE struct running_sum *sums = NEW_ARRAY(struct running_sum, node_count_of(graph));
    const uint32_t *first = graph->table.first, *ids = graph->table.ids;
    bool has_inlining = first[profile->locations.count] != profile->locations.count;

    size_t number = 0;
    VECTOR_EACH (sample, &profile->samples) {
        int64_t value =
            divisors ? view_divisor(graph->view, sample) : view_value(graph->view, sample);
        if (!value || !sample->depth)
            continue;
        number++;
        const uint32_t *stack = profile_stack(profile, sample), depth = sample->depth;
        struct node *leaf = &graph->nodes[ids[first[stack[0]]]];
        int64_t *flat = divisors ? &leaf->flat_divisor : &leaf->flat;
        *flat = value_add(*flat, value);
        for (uint32_t i = 0; i < depth; i++) {
            uint32_t at = has_inlining ? first[stack[i]] : stack[i];
            for (uint32_t end = has_inlining ? first[stack[i] + 1] : at + 1; at < end; at++) {
                struct running_sum *sum = &sums[ids[at]];
                sum->cum = value_add(sum->cum, sum->last_sample == number ? 0 : value);
                sum->last_sample = number;
            }
        }
    }
    for (size_t i = 0; i < node_count_of(graph); i++)
        *(divisors ? &graph->nodes[i].cum_divisor : &graph->nodes[i].cum) = sums[i].cum;
    for (size_t i = 0; i < profile->locations.count; i++)
        for (uint32_t at = first[i]; at + 1 < first[i + 1]; at++)
            graph->nodes[ids[at]].may_be_inlined = true;
}

struct real_sum *graph_sum_reals(const struct graph *graph, const double *by_sample)
{
    const struct profile *profile = graph->view->profile;
    const uint32_t *first = graph->table.first, *ids = graph->table.ids;
    struct real_sum *sums = NEW_ARRAY(struct real_sum, node_count_of(graph));
    AUTO_FREE size_t *last_sample = NEW_ARRAY(size_t, node_count_of(graph));
    for (size_t number = 0; number < profile->samples.count; number++) {
        const struct sample *sample = &profile->samples.items[number];
        const uint32_t *stack = profile_stack(profile, sample);
        if (by_sample[number] == 0 || !sample->depth)
            continue;
        sums[ids[first[stack[0]]]].flat += by_sample[number];
        for (uint32_t i = 0; i < sample->depth; i++) {
            for (uint32_t at = first[stack[i]]; at < first[stack[i] + 1]; at++) {
                sums[ids[at]].cum += last_sample[ids[at]] == number + 1 ? 0 : by_sample[number];
                last_sample[ids[at]] = number + 1;
            }
        }
    }
    return sums;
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
    int order = COMPARE(value_abs(b->rank), value_abs(a->rank));
    if (!order)
        order = strcmp(graph_label(graph, i), graph_label(graph, j));
    if (!order)
        order = COMPARE(value_abs(b->flat), value_abs(a->flat));
    if (!order)
        order = COMPARE(value_abs(b->cum), value_abs(a->cum));
    return order ? order : COMPARE(i, j);
}

void graph_sort(struct graph *graph, bool is_ranked)
{
    VECTOR_EACH (index, &graph->shown) {
        struct node *node = &graph->nodes[*index];
        if (!is_ranked)
            node->rank = graph->view->options.order == ORDER_CUM ? node->cum : node->flat;
    }
    if (graph->shown.count)
        qsort_r(graph->shown.items, graph->shown.count, sizeof(uint32_t), compare_nodes, graph);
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
    sum_nodes(graph, false);
    if (view->options.mean)
        sum_nodes(graph, true);

    int64_t flat_sum = 0;
    for (uint32_t i = 0; i < node_count_of(graph); i++) {
        struct node *node = &graph->nodes[i];
        node->is_kept = true;
        bool is_negative = node->flat < 0 || (node->flat == 0 && node->cum < 0);
        if ((node->flat || node->cum) && !(is_negative && view->options.drop_negative)) {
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
    graph_sort(graph, false);
}

void graph_keep_first(struct graph *graph, size_t count)
{
    if (!graph->view->options.trim || !count || count >= graph->shown.count)
        return;
    graph->shown.count = count;
    keep_only_shown(graph);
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
        int64_t size = value_abs(node_flat(node) ? node_flat(node) : node_cum(node));
        if (size > 0 && (!smallest || size < smallest))
            smallest = size;
    }
    if (graph->shown.count)
        view_choose_unit(graph->view, smallest);
}

static void print_dropped(const struct view *view, size_t count, const char *thing,
                          const char *measure, double fraction, struct buffer *out)
{
    if (count)
        buffer_printf(
            out, "Dropped %zu %s%s (%s <= %s)\n", count, thing, count > 1 ? "s" : "", measure,
            view_format(view, value_abs(value_from_double((double)view->total * fraction))).text);
}

void graph_print_legend(const struct graph *graph, bool is_for_picture, struct buffer *out)
{
    const struct view *view = graph->view;
    if (!view->options.compact_labels || is_for_picture)
        view_print_header(view, out);
    filters_print(&view->options, out);
    int64_t shown = 0;
    VECTOR_EACH (node, &graph->shown)
        shown = value_add(shown, node_flat(&graph->nodes[*node]));
    struct short_text share = unit_percentage(shown, view->total);
    buffer_printf(out, "Showing nodes accounting for %s, %s of %s total\n",
                  view_format(view, shown).text, share.text + strspn(share.text, " "),
                  view_format(view, view->total).text);
    if (!view->total)
        return;
    print_dropped(view, graph->dropped_nodes, "node", "cum", view->options.node_fraction, out);
    print_dropped(view, is_for_picture ? graph->dropped_edges : 0, "edge", "freq",
                  view->options.edge_fraction, out);
    if (graph->shown.count && graph->shown.count < graph->untrimmed_nodes)
        buffer_printf(out, "Showing top %zu nodes out of %zu\n", graph->shown.count,
                      graph->untrimmed_nodes);
}
