#include "report/diff.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "report/filters.h"
#include "report/graph.h"
#include "report/json.h"
#include "report/style.h"

enum verdict {
    UNKNOWN,
    NOISE,
    SMALLER,
    LARGER,
    REGRESSION
};

struct change {
    const char *name;
    double before, now, variance;
    double noise; // the largest change that chance would explain
    enum verdict verdict;
};

struct changes {
    VECTOR(struct change) rows; // the first is the total
    size_t hidden;
};

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if ((a->verdict > NOISE) != (b->verdict > NOISE))
        return COMPARE(b->verdict > NOISE, a->verdict > NOISE);
    int order = COMPARE(fabs(b->now - b->before), fabs(a->now - a->before));
    return order ? order : strcmp(a->name, b->name);
}

static double *column_as_reals(const struct profile *profile, uint32_t column, double *total)
{
    double *reals = NEW_ARRAY(double, profile->samples.count);
    for (size_t i = 0; i < profile->samples.count; i++)
        *total += reals[i] = (double)profile_values(profile, &profile->samples.items[i])[column];
    return reals;
}

// Rows too small to matter are left out, and so do not raise the bar for the others.
static void gather(struct graph *graph, const double *before, const double *now,
                   const double *variances, double scale, struct changes *changes)
{
    const struct report_options *options = &graph->view->options;
    struct change *total = &changes->rows.items[0];
    double cutoff = options->trim ? fmax(total->before, total->now) * options->node_fraction : 0;
    AUTO_FREE struct real_sum *old_sums = graph_sum_reals(graph, before),
                              *new_sums = graph_sum_reals(graph, now);
    AUTO_FREE struct real_sum *spreads = graph_sum_reals(graph, variances);
    for (uint32_t i = 0; i < interner_count(&graph->table.keys); i++) {
        struct change change = {NULL, old_sums[i].flat, new_sums[i].flat * scale, spreads[i].flat,
                                0,    UNKNOWN};
        if (options->order == ORDER_CUM)
            change = (struct change){NULL, old_sums[i].cum, new_sums[i].cum * scale, spreads[i].cum,
                                     0,    UNKNOWN};
        if (change.before == 0 && change.now == 0)
            continue;
        change.name = graph_label(graph, i);
        if (fmax(fabs(change.before), fabs(change.now)) >= cutoff)
            VECTOR_PUSH(&changes->rows, change);
        else
            changes->hidden++;
    }
}

static size_t judge(struct changes *changes, double fail_above)
{
    double threshold = noise_threshold(changes->rows.count);
    size_t regressions = 0;
    VECTOR_EACH (row, &changes->rows) {
        double change = row->now - row->before;
        row->noise = threshold * sqrt(row->variance);
        // Half a unit is rounding.
        row->verdict = fabs(change) <= row->noise + 0.5 ? NOISE : change < 0 ? SMALLER : LARGER;
        if (row->verdict == LARGER && fail_above >= 0 && change > row->before * fail_above)
            row->verdict = REGRESSION;
        regressions += row->verdict == REGRESSION;
    }
    return regressions;
}

static void print_row(const struct view *view, const struct change *row, struct buffer *out)
{
    static const char *const words[] = {"?", "noise", "less", "more", "FAIL"};
    static const enum style styles[] = {STYLE_PLAIN, STYLE_DIM, STYLE_GOOD, STYLE_WARM, STYLE_HOT};
    const struct terminal *terminal = &view->options.terminal;
    int64_t change = value_round(row->now - row->before);
    AUTO_FREE char *signed_change =
        string_format("%s%s", change > 0 ? "+" : "", view_format(view, change).text);
    AUTO_FREE char *relative =
        row->before ? string_format("%+.1f%%", 100 * (row->now - row->before) / fabs(row->before))
                    : memory_copy_string("new");
    buffer_printf(out, "%s%10s %10s %11s %8s %10s  %-5s  ",
                  style_code(terminal, styles[row->verdict]),
                  view_format(view, value_round(row->before)).text,
                  view_format(view, value_round(row->now)).text, signed_change, relative,
                  row->verdict == UNKNOWN ? "?" : view_format(view, value_round(row->noise)).text,
                  words[row->verdict]);
    style_append_name(out, terminal, row->name, 62);
    buffer_printf(out, "%s\n", style_code(terminal, STYLE_PLAIN));
}

static json_t *row_as_json(const struct view *view, const struct change *row)
{
    static const char *const verdicts[] = {"unknown", "noise", "less", "more", "more"};
    return json_pack("{so so so so so ss sb}", "name", json_of_text(row->name), "old",
                     report_json_value(view, value_round(row->before)), "new",
                     report_json_value(view, value_round(row->now)), "change",
                     report_json_value(view, value_round(row->now - row->before)), "noise",
                     row->verdict == UNKNOWN ? json_null()
                                             : report_json_value(view, value_round(row->noise)),
                     "verdict", verdicts[row->verdict], "fails", row->verdict == REGRESSION);
}

static void print_changes(const struct view *view, const struct diff_options *options,
                          const struct changes *changes, struct buffer *out)
{
    size_t count = changes->rows.count;
    if (view->options.node_count > 0)
        count = MIN(count, (size_t)view->options.node_count + 1);
    if (view->options.json) {
        json_t *root = report_json_start(view), *rows = json_array();
        for (size_t i = 1; i < count; i++)
            json_array_append_new(rows, row_as_json(view, &changes->rows.items[i]));
        json_object_set_new(root, "total", row_as_json(view, &changes->rows.items[0]));
        json_object_set_new(root, "same_process", json_boolean(options->pairing.shares_samples));
        json_object_set_new(root, "rows", rows);
        report_json_finish(root, out);
        return;
    }
    buffer_puts(out, "Type: ");
    style_append_name(out, &view->options.terminal,
                      view_text(view, view->profile->sample_types.items[view->column].type), 0);
    buffer_printf(out, ", %s; %s\n", view->options.order == ORDER_CUM ? "cum" : "flat",
                  options->pairing.shares_samples
                      ? "two dumps of one process, which share their samples"
                      : "two separate runs");
    filters_print(&view->options, out);
    if (changes->hidden || count < changes->rows.count)
        buffer_printf(out, "Not shown: %zu smaller rows\n",
                      changes->hidden + changes->rows.count - count);
    buffer_printf(out, "%10s %10s %11s %8s %10s\n", "old", "new", "change", "change%", "noise");
    for (size_t i = 0; i < count; i++)
        print_row(view, &changes->rows.items[i], out);
}

struct error *report_diff(struct view *view, const struct diff_options *options, struct buffer *out,
                          size_t *regressions)
{
    const struct profile *profile = view->profile;
    struct change total = {.name = "(total)"};
    AUTO_FREE double *now = column_as_reals(profile, view->column, &total.now);
    AUTO_FREE double *before =
        column_as_reals(profile, options->pairing.column_count + view->column, &total.before);
    double scale = options->normalizes && total.now ? total.before / total.now : 1;
    total.now *= scale;

    AUTO_FREE double *variances = NULL;
    struct error *err =
        compare_variances(profile, &options->pairing, view->column, scale, &variances);
    bool knows_noise = !err;
    if (err && options->fail_above >= 0)
        return error_wrap(err, "--fail-above cannot tell change from noise");
    if (err) {
        view_remark(view, "cannot tell change from noise: %s", err->message);
        error_destroy(err);
        variances = NEW_ARRAY(double, profile->samples.count);
    }
    for (size_t i = 0; i < profile->samples.count; i++)
        total.variance += variances[i];

    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, false);
    struct changes changes = {0};
    VECTOR_PUSH(&changes.rows, total);
    gather(&graph, before, now, variances, scale, &changes);
    *regressions = knows_noise ? judge(&changes, options->fail_above) : 0;
    qsort(changes.rows.items + 1, changes.rows.count - 1, sizeof total, compare_changes);
    print_changes(view, options, &changes, out);
    VECTOR_FREE(&changes.rows);
    return NULL;
}
