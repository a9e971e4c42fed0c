#include "report/growth.h"

#include "base/clock.h"
#include "base/memory.h"
#include "report/graph.h"
#include "report/json.h"

struct site_point {
    uint32_t site, dump;
    struct trend_point point;
};

struct row {
    const char *name;
    struct trend trend;
    double first, last;
};

void growth_add_dump(struct growth *growth, struct view *view, int64_t time_ns)
{
    const struct profile *profile = view->profile;
    uint32_t dump = (uint32_t)VECTOR_PUSH(&growth->minutes, (double)time_ns / NS_PER_SECOND / 60),
             allocated_column = profile_find_sample_type(profile, "alloc_space");
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, false);
    AUTO_FREE double *variances = NEW_ARRAY(double, profile->samples.count),
                     *allocated = NEW_ARRAY(double, profile->samples.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        variances[i] = view->noise.samples[i].variance;
        if (allocated_column != PROFILE_NONE)
            allocated[i] =
                (double)profile_values(profile, &profile->samples.items[i])[allocated_column];
    }
    AUTO_FREE struct real_sum *spreads = graph_sum_reals(&graph, variances),
                              *totals = graph_sum_reals(&graph, allocated);
    for (uint32_t i = 0; i < interner_count(&graph.table.keys); i++) {
        struct trend_point point = {(double)graph.nodes[i].flat, spreads[i].flat, totals[i].flat};
        if (view->options.order == ORDER_CUM)
            point = (struct trend_point){(double)graph.nodes[i].cum, spreads[i].cum, totals[i].cum};
        if (point.live == 0 && point.allocated == 0)
            continue;
        point.allocated = allocated_column == PROFILE_NONE ? -1 : point.allocated;
        VECTOR_PUSH(&growth->points,
                    {interner_add_string(&growth->sites, graph_label(&graph, i)), dump, point});
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = COMPARE(b->trend.per_minute, a->trend.per_minute);
    return order ? order : strcmp(a->name, b->name);
}

// Returns how many there are. `rows` has room for every site.
static size_t find_rising(const struct growth *growth, struct row *rows)
{
    size_t sites = interner_count(&growth->sites), dumps = growth->minutes.count, count = 0,
           live_sites = 0;
    AUTO_FREE struct trend_point *series = NEW_ARRAY(struct trend_point, sites * dumps);
    VECTOR_EACH (point, &growth->points) {
        struct trend_point *sum = &series[point->site * dumps + point->dump];
        *sum = (struct trend_point){sum->live + point->point.live,
                                    sum->variance + point->point.variance,
                                    sum->allocated + point->point.allocated};
        live_sites += point->dump == dumps - 1 && point->point.live > 0;
    }
    // However many sites there are, a steady heap should show one less than once in a hundred runs.
    double threshold = noise_threshold(MAX(live_sites, 1) * 5);
    for (uint32_t i = 0; i < sites; i++) {
        const struct trend_point *points = series + i * dumps;
        rows[count] = (struct row){interner_get(&growth->sites, i),
                                   trend_find(points, growth->minutes.items, dumps, threshold),
                                   points[0].live, points[dumps - 1].live};
        count += rows[count].trend.keeps_rising;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    return count;
}

static void print_json(const struct view *view, const struct row *rows, size_t count, size_t dumps,
                       double minutes, struct buffer *out)
{
    json_t *root = report_json_start(view), *list = json_array();
    for (const struct row *row = rows; row < rows + count; row++)
        json_array_append_new(
            list, json_pack("{so so so so so}", "name", json_of_text(row->name), "per_minute",
                            report_json_value(view, value_round(row->trend.per_minute)), "noise",
                            report_json_value(view, value_round(row->trend.noise_per_minute)),
                            "first", report_json_value(view, value_round(row->first)), "last",
                            report_json_value(view, value_round(row->last))));
    json_object_set_new(root, "dumps", json_integer((json_int_t)dumps));
    json_object_set_new(root, "seconds", json_real(minutes * 60));
    json_object_set_new(root, "rows", list);
    report_json_finish(root, out);
}

void growth_print(const struct growth *growth, const struct view *view, struct buffer *out)
{
    AUTO_FREE struct row *rows = NEW_ARRAY(struct row, interner_count(&growth->sites) + 1);
    size_t count = find_rising(growth, rows), dumps = growth->minutes.count;
    double minutes = growth->minutes.items[dumps - 1] - growth->minutes.items[0];
    if (view->options.node_count > 0)
        count = MIN(count, (size_t)view->options.node_count);
    if (view->options.json) {
        print_json(view, rows, count, dumps, minutes, out);
        return;
    }
    const struct terminal *terminal = &view->options.terminal;
    buffer_printf(out, "%zu dumps over %s\n", dumps,
                  unit_format(value_round(minutes * 60e9), "ns", "auto").text);
    if (count)
        buffer_printf(out, "%s%12s %10s %10s %10s%s\n", style_code(terminal, STYLE_BOLD),
                      "a minute", "noise", "first", "last", style_code(terminal, STYLE_PLAIN));
    else
        buffer_puts(out, "No site's live bytes keep rising beyond sampling noise.\n");
    for (const struct row *row = rows; row < rows + count; row++) {
        buffer_printf(out, "%12s %10s %10s %10s  ",
                      view_format(view, value_round(row->trend.per_minute)).text,
                      view_format(view, value_round(row->trend.noise_per_minute)).text,
                      view_format(view, value_round(row->first)).text,
                      view_format(view, value_round(row->last)).text);
        style_append_name(out, terminal, row->name, 47);
        buffer_putc(out, '\n');
    }
}

void growth_destroy(struct growth *growth)
{
    interner_destroy(&growth->sites);
    VECTOR_FREE(&growth->minutes);
    VECTOR_FREE(&growth->points);
}
