// Source files, with each line's figures beside it.
#include <inttypes.h>

#include "base/map.h"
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
    uint32_t node;
    // Of the routine and of the line; each only on the first entry that has it.
    struct figures routine, figures;
};

static int compare_lines(const void *left, const void *right)
{
    const struct listed_line *a = left, *b = right;
    if (a->function != b->function)
        return strcmp(a->function, b->function);
    return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->number, b->number);
}

static bool is_same_routine(const struct listed_line *a, const struct listed_line *b)
{
    return a->function == b->function && a->file == b->file;
}

static uint64_t names_of(const struct graph *graph, uint32_t node)
{
    const struct node_key *key = node_table_key(&graph->table, node);
    return map_key_of_pair(key->name, key->file);
}

static void find_figures(const struct graph *graph, struct listed_line *lines, size_t count)
{
    AUTO_FREE uint32_t *routine_of = figures_new_groups(graph),
                       *line_of = figures_new_groups(graph);
    AUTO(map_destroy) struct map routine_by_names = {0};
    for (uint32_t i = 0, line = 0; i < count; i++) {
        line = compare_lines(&lines[line], &lines[i]) == 0 ? line : i;
        line_of[lines[i].node] = line;
        if (i == 0 || !is_same_routine(&lines[i - 1], &lines[i]))
            map_put(&routine_by_names, names_of(graph, lines[i].node), i);
    }
    // A line whose changes cancel out is not listed, but its stacks still pass through the routine.
    for (uint32_t node = 0; node < interner_count(&graph->table.keys); node++) {
        uint32_t routine = map_get(&routine_by_names, names_of(graph, node));
        bool cancels_out = !graph->nodes[node].flat && !graph->nodes[node].cum;
        if (routine != MAP_NONE && (cancels_out || line_of[node] != PROFILE_NONE))
            routine_of[node] = routine;
    }
    AUTO_FREE struct figures *by_routine = figures_by_group(graph, routine_of, count),
                             *by_line = figures_by_group(graph, line_of, count);
    for (size_t i = 0; i < count; i++) {
        lines[i].routine = by_routine[i];
        lines[i].figures = by_line[i];
    }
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
    if (line->number <= 0)
        view_remark(view, "%s of %s has no line", view_format(view, line->figures.cum).text,
                    line->function);
    int64_t number = 1;
    for (; *text && number <= to; number++) {
        size_t size = strcspn(text, "\n");
        while (line + 1 < end && line->number < number)
            line++;
        bool has_figures = line->number == number;
        if (number >= from) {
            AUTO_FREE char *source =
                string_format("%.*s", (int)(size - (size && text[size - 1] == '\r')), text);
            margin_print(view, has_figures ? &line->figures : &(struct figures){0}, out);
            buffer_printf(out, " %6" PRId64 ":", number);
            text_append_printable(out, source);
            buffer_printf(out, "%s\n", style_code(&view->options.terminal, STYLE_PLAIN));
        }
        text += size + (text[size] == '\n');
    }
    if (end[-1].number >= number)
        view_remark(view,
                    "%s has samples on line %" PRId64 " of %s, which ends before that: it "
                    "is not the source that was built",
                    line->function, end[-1].number, line->file);
}

static void print_routine(const struct view *view, const struct listed_line *first,
                          const struct listed_line *end, struct buffer *out)
{
    AUTO_FREE char *title = string_format("%s in %s", first->function, first->file);
    margin_print_heading(view, title, &first->routine, out);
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

    VECTOR(struct listed_line) lines = {0};
    VECTOR_EACH (index, &graph.shown) {
        const struct node_key *key = node_table_key(&graph.table, *index);
        if (pattern_matches(pattern, view_text(view, key->name)))
            VECTOR_PUSH(&lines, {view_text(view, key->name), view_text(view, key->file),
                                 key->start_line, key->line, .node = *index});
    }
    if (!lines.count)
        return error_create("no function with samples matches %s", argument);
    VECTOR_SORT(&lines, compare_lines);
    find_figures(&graph, lines.items, lines.count);

    buffer_printf(out, "Total: %s\n", view_format(view, view->total).text);
    const struct listed_line *limit = lines.items + lines.count;
    for (const struct listed_line *first = lines.items, *end = first; first < limit; first = end) {
        while (end < limit && is_same_routine(first, end))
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
