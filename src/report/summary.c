#include "report/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/columns.h"
#include "profile/health.h"
#include "profile/heap_scale.h"
#include "profile/own_code.h"
#include "report/findings.h"
#include "report/graph.h"
#include "report/short_names.h"
#include "report/style.h"

enum {
    TOP_ENTRIES = 5,
    MOST_FINDINGS = 6
};

static struct short_text bytes_text(int64_t bytes)
{
    return bytes ? unit_format(bytes, "bytes", "auto") : (struct short_text){"0B"};
}

static int64_t column_total(const struct profile *profile, const char *type)
{
    return columns_sum(profile, profile_find_sample_type(profile, type));
}

static void print_top(struct profile *profile, const char *type, const char *heading,
                      const struct terminal *terminal, struct buffer *out)
{
    struct report_options options = REPORT_DEFAULTS;
    options.sample_index = type;
    options.unit = "auto";
    AUTO(view_destroy) struct view view;
    struct error *err = view_prepare(&view, profile, &options);
    error_destroy(err);
    if (err || view.total == 0)
        return;
    short_names_apply(profile);
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, &view, false);
    buffer_printf(out, "  %s%s%s\n", style_code(terminal, STYLE_BOLD), heading,
                  style_code(terminal, STYLE_PLAIN));
    struct terminal line = {.width = terminal->width ? terminal->width : 160,
                            .cut_names = &view.cut_names};
    for (size_t i = 0; i < MIN(graph.shown.count, (size_t)TOP_ENTRIES); i++) {
        int64_t flat = graph.nodes[graph.shown.items[i]].flat;
        if (flat * 200 < view.total)
            break;
        buffer_printf(out, "  %10s %s  ", view_format(&view, flat).text,
                      unit_percentage(flat, view.total).text);
        style_append_name(out, &line, graph_label(&graph, graph.shown.items[i]), 22);
        buffer_putc(out, '\n');
    }
}

static void print_findings(const struct profile *profile, const struct terminal *terminal,
                           struct buffer *out)
{
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, profile);
    for (size_t i = 0; i < MIN(findings.list.count, (size_t)MOST_FINDINGS); i++)
        findings_print(&findings.list.items[i], terminal, out);
    if (findings.list.count > MOST_FINDINGS)
        buffer_printf(out, "  and %zu more, which `trueprof health` lists\n",
                      findings.list.count - MOST_FINDINGS);
}

static void append_shell_word(struct buffer *out, const char *word)
{
    bool is_plain = !word[strspn(
        word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@")];
    buffer_printf(out, "%s%s", is_plain ? "" : "'", *word == '-' ? "./" : "");
    for (; *word; word++)
        if (*word == '\'')
            buffer_puts(out, "'\\''");
        else
            buffer_putc(out, *word);
    buffer_puts(out, is_plain ? "" : "'");
}

static void print_next(const char *command, const char *path, struct buffer *out)
{
    AUTO(buffer_destroy) struct buffer word = {0};
    append_shell_word(&word, path);
    buffer_printf(out, "  next: trueprof %s ", command);
    text_append_printable(out, buffer_text(&word));
    buffer_putc(out, '\n');
}

// Returns the number of processes.
static size_t print_opening(const struct profile *profile, const char *path, struct health *sum,
                            struct buffer *out)
{
    size_t processes = health_sum(profile, sum);
    buffer_puts(out, "trueprof: wrote ");
    text_append_printable(out, path);
    buffer_printf(out, ": %" PRIu64 " sample%s from %zu process%s in %s\n", sum->samples,
                  sum->samples == 1 ? "" : "s", processes, processes == 1 ? "" : "es",
                  unit_format(profile->duration_ns, "ns", "auto").text);
    return processes;
}

// The standard error of a column of bytes, as a share of its total.
static double relative_error(const struct profile *profile, const char *type)
{
    uint32_t column = profile_find_sample_type(profile, type);
    string_id key = profile_find_string(profile, "bytes");
    double variance = 0, total = 0;
    VECTOR_EACH (sample, &profile->samples) {
        const struct label *tag = profile_find_label(profile, sample, key);
        double size = tag && tag->number ? (double)tag->number : 1,
               bytes = (double)profile_values(profile, sample)[column];
        double probability = heap_probability(size, (double)profile->period);
        variance += bytes * size * (1 - probability) / probability;
        total += bytes;
    }
    return total > 0 ? sqrt(variance) / total : INFINITY;
}

static void print_heap_advice(const struct profile *profile, const struct health *sum,
                              struct buffer *out)
{
    double error = relative_error(profile, "alloc_space");
    if (profile->period <= 1 || error < 0.1)
        return;
    // Aim at a thousand samples or so.
    uint64_t interval = (uint64_t)profile->period;
    for (uint64_t expected = MAX(sum->samples, 1); expected < 1000 && interval > 1; expected *= 2)
        interval /= 2;
    buffer_printf(out, "  warning: too few samples to go by; try --interval ");
    if (interval >= 1024)
        buffer_printf(out, "%" PRIu64 "KiB\n", interval / 1024);
    else
        buffer_puts(out, "1\n");
}

static void print_cpu_advice(const struct profile *profile, const struct health *sum,
                             int64_t cpu_ns, struct buffer *out)
{
    enum {
        ENOUGH_SAMPLES = 100,
        HIGH_HZ = 9999
    };
    if (cpu_ns * 2 < profile->duration_ns && profile->duration_ns > 50 * NS_PER_MS)
        buffer_puts(out,
                    "  note: the program mostly waited, and a CPU profile does not show where\n");
    if (sum->samples >= ENOUGH_SAMPLES)
        return;
    if (sum->requested_hz < HIGH_HZ && !text_equal(sum->source, "timer"))
        buffer_printf(out, "  warning: too few samples to go by; try --hz %d, or a longer run\n",
                      HIGH_HZ);
    else
        buffer_puts(out, "  warning: too few samples to go by; give it a longer run\n");
}

void summary_print_cpu(struct profile *profile, const char *path, const struct terminal *terminal,
                       struct buffer *out)
{
    struct health sum;
    print_opening(profile, path, &sum, out);
    int64_t cpu_ns = column_total(profile, "cpu");
    buffer_printf(out, "  %s of CPU, sampled by the %s source",
                  unit_format(cpu_ns, "ns", "auto").text, sum.source);
    if (sum.samples)
        buffer_printf(out, " at %" PRIu64 " Hz", sum.achieved_hz);
    if (sum.samples && sum.skid_corrected)
        buffer_printf(out, "; %.1f%% of samples could not be corrected for skid",
                      100.0 * (double)sum.uncorrected_samples / (double)sum.samples);
    buffer_putc(out, '\n');
    own_code_apply(profile);
    print_top(profile, "cpu", "hottest, in your own code:", terminal, out);
    print_findings(profile, terminal, out);
    print_cpu_advice(profile, &sum, cpu_ns, out);
    print_next("top", path, out);
}

void summary_print_heap(struct profile *profile, const char *path, const struct terminal *terminal,
                        struct buffer *out)
{
    struct health sum;
    bool several = print_opening(profile, path, &sum, out) > 1;
    int64_t allocated = column_total(profile, "alloc_space"),
            in_use = column_total(profile, "inuse_space");
    buffer_printf(out, "  allocated %s, in use at the end %s, %s %s", bytes_text(allocated).text,
                  bytes_text(in_use).text, several ? "sum of peaks" : "peak",
                  bytes_text(column_total(profile, "peak_space")).text);
    if (sum.peak_rss_bytes)
        buffer_printf(out, " (RSS %s)", bytes_text((int64_t)sum.peak_rss_bytes).text);
    buffer_putc(out, '\n');

    own_code_apply(profile);
    print_top(profile, "alloc_space", "allocated most, in your own code:", terminal, out);
    print_top(profile, "inuse_space", "in use at the end:", terminal, out);
    print_findings(profile, terminal, out);
    print_heap_advice(profile, &sum, out);
    print_next(in_use * 20 > column_total(profile, "peak_space") ? "top --own-code"
                                                                 : "top --own-code -alloc_space",
               path, out);
}
