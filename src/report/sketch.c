#include "report/sketch.h"

#include <math.h>

#include "base/memory.h"
#include "profile/compare.h"
#include "report/label_groups.h"

static double entropy(const struct graph *graph, const struct edge_index *index, uint32_t node,
                      int64_t own)
{
    uint32_t first = index->first[node], end = index->first[node + 1];
    if (first == end)
        return 1; // entries and leaves are worth showing
    double total = (double)own, bits = 0;
    for (uint32_t at = first; at < end; at++)
        total += fmax((double)graph->edges.items[index->edges[at]].weight, 0);
    for (uint32_t at = first; total > 0 && at <= end; at++) {
        double share = (at < end ? fabs((double)graph->edges.items[index->edges[at]].weight)
                                 : fmax((double)own, 0)) /
                       total;
        bits -= share > 0 ? share * log2(share) : 0;
    }
    return bits;
}

static void order_by_entropy(struct graph *graph)
{
    graph_add_edges(graph, NULL);
    AUTO(edge_index_destroy)
    struct edge_index callers = graph_index_edges(graph, true),
                      callees = graph_index_edges(graph, false);
    VECTOR_EACH (index, &graph->shown) {
        struct node *node = &graph->nodes[*index];
        double bits =
            entropy(graph, &callers, *index, 0) + entropy(graph, &callees, *index, node->flat);
        node->rank = value_add(value_from_double(bits * (double)node->cum), node->flat);
    }
    graph_sort(graph, true);
}

static void begin_label(const char *key, struct buffer *out)
{
    buffer_printf(out, "%s:", key);
}

static void print_label(const struct view *view, const struct label *label, bool has_units,
                        struct buffer *out)
{
    (void)has_units;
    buffer_puts(out, view_text(view, label->text));
}

static void add_tag(struct sketch *sketch, const struct graph *graph, struct map *index_by_key,
                    const struct sample *sample, const char *text, bool is_size)
{
    struct profile *profile = graph->view->profile;
    string_id id = profile_intern(profile, text);
    int64_t value = view_value(graph->view, sample);
    AUTO(map_destroy) struct map seen = {0};
    for (uint32_t i = 0; i < sample->depth; i++) {
        uint32_t location = profile_stack(profile, sample)[i];
        for (uint32_t at = graph->table.first[location]; at < graph->table.first[location + 1];
             at++) {
            uint32_t node = graph->table.ids[at];
            if (!graph->nodes[node].is_kept || map_put(&seen, node, 0) != MAP_NONE)
                continue;
            if (map_get(index_by_key, map_key_of_pair(node, id)) == MAP_NONE)
                map_put(index_by_key, map_key_of_pair(node, id),
                        (uint32_t)VECTOR_PUSH(&sketch->tags, {node, id, is_size, 0, 0}));
            struct node_tag *tag =
                &sketch->tags.items[map_get(index_by_key, map_key_of_pair(node, id))];
            tag->cum = value_add(tag->cum, value);
            tag->flat =
                value_add(tag->flat, i == 0 && at == graph->table.first[location] ? value : 0);
        }
    }
}

static int compare_tags(const void *left, const void *right)
{
    const struct node_tag *a = left, *b = right;
    if (a->node != b->node)
        return COMPARE(a->node, b->node);
    return value_abs(a->flat) != value_abs(b->flat)
               ? COMPARE(value_abs(b->flat), value_abs(a->flat))
               : COMPARE(a->text, b->text);
}

static void find_tags(struct sketch *sketch, const struct graph *graph)
{
    const struct view *view = graph->view;
    string_id bytes = profile_find_string(view->profile, "bytes");
    AUTO(map_destroy) struct map index_by_key = {0};
    AUTO(buffer_destroy) struct buffer text = {0};
    VECTOR_EACH (sample, &view->profile->samples) {
        text.size = 0;
        label_groups_print(view, sample,
                           &(struct label_style){false, begin_label, print_label, "\n", ""}, &text);
        if (strstr(buffer_text(&text), COMPARE_BASE_LABEL ":true\n")) {
            char *mark = strstr(text.data, COMPARE_BASE_LABEL ":true\n");
            memmove(mark, strchr(mark, '\n') + 1, strlen(strchr(mark, '\n')));
            text.size = strlen(text.data);
        }
        if (text.size)
            add_tag(sketch, graph, &index_by_key, sample, buffer_text(&text), false);
        const struct label *size = profile_find_label(view->profile, sample, bytes);
        if (size && !size->text) {
            buffer_puts(&text, view_format_label(view, size, view->options.unit).text);
            add_tag(sketch, graph, &index_by_key, sample, buffer_text(&text), true);
        }
    }
    size_t kept = 0;
    VECTOR_EACH (tag, &sketch->tags)
        if (tag->flat && (value_abs(tag->flat) >= graph->node_cutoff ||
                          value_abs(tag->cum) >= graph->node_cutoff))
            sketch->tags.items[kept++] = *tag;
    sketch->tags.count = kept;
    VECTOR_SORT(&sketch->tags, compare_tags);
}

// A node's tags count against the limit too.
static size_t count_that_fit(const struct sketch *sketch, const struct graph *graph, size_t limit)
{
    size_t used = 0;
    for (size_t i = 0; i < graph->shown.count; i++) {
        uint32_t node = graph->shown.items[i];
        size_t tags = VECTOR_UPPER_BOUND(&sketch->tags, node, node) -
                      (node ? VECTOR_UPPER_BOUND(&sketch->tags, node, node - 1) : 0);
        used += 1 + MIN(tags, (size_t)SKETCH_TAGS_FOR_A_NODE);
        if (used >= limit)
            return i + 1;
    }
    return graph->shown.count;
}

static bool has_other_route(const struct graph *graph, const struct edge_index *callers,
                            const bool *is_removed, uint32_t edge)
{
    AUTO(map_destroy) struct map seen = {0};
    VECTOR(uint32_t) pending = {0};
    VECTOR_PUSH(&pending, graph->edges.items[edge].callee);
    map_put(&seen, pending.items[0], 0);
    for (size_t next = 0; next < pending.count; next++) {
        for (uint32_t at = callers->first[pending.items[next]];
             at < callers->first[pending.items[next] + 1]; at++) {
            uint32_t other = callers->edges[at];
            if (other != edge && !is_removed[other] &&
                map_put(&seen, graph->edges.items[other].caller, 0) == MAP_NONE)
                VECTOR_PUSH(&pending, graph->edges.items[other].caller);
        }
    }
    VECTOR_FREE(&pending);
    return map_get(&seen, graph->edges.items[edge].caller) != MAP_NONE;
}

// Lightest first, and only while they merely bridge trimmed nodes.
static void remove_implied_edges(struct graph *graph)
{
    AUTO(edge_index_destroy) struct edge_index callers = graph_index_edges(graph, true);
    AUTO_FREE bool *is_removed = NEW_ARRAY(bool, graph->edges.count);
    for (size_t i = graph->shown.count; i-- > 0;) {
        uint32_t node = graph->shown.items[i];
        for (uint32_t at = callers.first[node + 1];
             at-- > callers.first[node] && graph->edges.items[callers.edges[at]].is_residual;)
            is_removed[callers.edges[at]] =
                has_other_route(graph, &callers, is_removed, callers.edges[at]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < graph->edges.count; i++)
        if (!is_removed[i])
            graph->edges.items[kept++] = graph->edges.items[i];
    graph->edges.count = kept;
}

void sketch_make(struct sketch *sketch, struct graph *graph)
{
    *sketch = (struct sketch){0};
    find_tags(sketch, graph);
    order_by_entropy(graph);
    int64_t wanted = graph->view->options.node_count;
    size_t before = graph->shown.count;
    if (wanted)
        graph_keep_first(
            graph, count_that_fit(sketch, graph, wanted < 0 ? GRAPH_USUAL_NODES : (size_t)wanted));
    if (graph->shown.count != before)
        order_by_entropy(graph);
    graph_trim_edges(graph);
    if (wanted && graph->shown.count == before)
        graph->dropped_edges = 0; // pprof counts them only after it has dropped them
    graph_sort_edges(graph);
    remove_implied_edges(graph);
}

void sketch_destroy(struct sketch *sketch)
{
    VECTOR_FREE(&sketch->tags);
}
