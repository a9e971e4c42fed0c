// Source files, with each line's figures beside it.
#include <inttypes.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "base/text.h"
#include "report/margin.h"
#include "report/reports.h"
#include "report/source_files.h"
#include "report/style.h"

enum {
    MARGIN = 5
};

struct listed_line {
    const char *function, *file;
    int64_t start_line, number;
    struct figures figures;
};

static int compare_lines(const void *left, const void *right)
{
    const struct listed_line *a = left, *b = right;
    if (a->function != b->function)
        return strcmp(a->function, b->function);
    return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->number, b->number);
}

static void print_source(const struct view *view, const struct listed_line *line,
                         const struct listed_line *end, const char *text, struct buffer *out)
{
    int64_t from = INT64_MAX, to = value_add(end[-1].number, MARGIN);
    for (const struct listed_line *next = line; next < end; next++)
        from = MIN(from, next->start_line && next->start_line <= MAX(next->number, 0)
                             ? next->start_line
                         : next->number ? value_add(next->number, -MARGIN)
                                        : MAX(next->start_line, 1));
    for (int64_t number = 1; *text && number <= to; number++) {
        size_t size = strcspn(text, "\n");
        struct figures sum = {0};
        for (; line < end && line->number <= number; line++)
            if (line->number == number)
                figures_add(&sum, &line->figures);
        if (number >= from) {
            AUTO_FREE char *source =
                string_format("%.*s", (int)(size - (size && text[size - 1] == '\r')), text);
            margin_print(view, &sum, out);
            buffer_printf(out, " %6" PRId64 ":", number);
            text_append_printable(out, source);
            buffer_printf(out, "%s\n", style_code(&view->options.terminal, STYLE_PLAIN));
        }
        text += size + (text[size] == '\n');
    }
}

static void print_routine(const struct view *view, const struct listed_line *first,
                          const struct listed_line *end, struct buffer *out)
{
    struct figures sum = {0};
    for (const struct listed_line *line = first; line < end; line++)
        figures_add(&sum, &line->figures);
    AUTO_FREE char *title = string_format("%s in %s", first->function, first->file);
    margin_print_heading(view, title, &sum, out);
    AUTO(buffer_destroy) struct buffer text = {0};
    struct error *err = source_files_read(&view->options, first->file, &text);
    if (err) {
        buffer_puts(out, " Error: ");
        text_append_printable(out, err->message);
        buffer_putc(out, '\n');
    } else {
        print_source(view, first, end, buffer_text(&text), out);
    }
    error_destroy(err);
}

struct error *report_list(struct view *view, const char *argument, struct buffer *out)
{
    AUTO_PATTERN struct pattern *pattern = NULL;
    TRY(pattern_compile(argument, false, &pattern));
    view->options.granularity = BY_LINES;
    view->options.trim = false;
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, true);

    AUTO(error_bars_destroy) struct error_bars bars;
    error_bars_find(&bars, &graph);
    VECTOR(struct listed_line) lines = {0};
    VECTOR_EACH (index, &graph.shown) {
        const struct node_key *key = node_table_key(&graph.table, *index);
        if (pattern_matches(pattern, view_text(view, key->name)))
            VECTOR_PUSH(&lines, {view_text(view, key->name), view_text(view, key->file),
                                 key->start_line, key->line, figures_of(&graph, &bars, *index)});
    }
    if (!lines.count)
        return error_create("no function with samples matches %s", argument);
    VECTOR_SORT(&lines, compare_lines);

    buffer_printf(out, "Total: %s\n", view_format(view, view->total).text);
    const struct listed_line *limit = lines.items + lines.count;
    for (const struct listed_line *first = lines.items, *end = first; first < limit; first = end) {
        while (end < limit && end->function == first->function && end->file == first->file)
            end++;
        if (*first->file) {
            print_routine(view, first, end, out);
        } else if (end == limit || end->function != first->function) {
            buffer_puts(out, "No source information for ");
            text_append_printable(out, first->function);
            buffer_putc(out, '\n');
        }
    }
    VECTOR_FREE(&lines);
    return pattern_check(pattern);
}
