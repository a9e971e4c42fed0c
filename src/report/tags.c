#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "report/error_bars.h"
#include "report/json.h"
#include "report/reports.h"
#include "report/style.h"

struct tag {
    string_id key, text;
    bool is_number;
    int64_t number, value;
    struct noise noise;
};

struct tags {
    const struct view *view;
    struct interner index_by_label; // so that each distinct label is formatted once
    VECTOR(uint32_t) tag_of_label;
    struct map index_by_text;
    VECTOR(struct tag) list;
};

static void tags_destroy(struct tags *tags)
{
    interner_destroy(&tags->index_by_label);
    VECTOR_FREE(&tags->tag_of_label);
    map_destroy(&tags->index_by_text);
    VECTOR_FREE(&tags->list);
}

static string_id text_of_number(const struct tags *tags, const struct label *label)
{
    struct short_text text = view_format_label(tags->view, label, tags->view->options.unit);
    if (tags->view->options.json)
        snprintf(text.text, sizeof text.text, "%" PRId64, label->number);
    return profile_intern(tags->view->profile, text.text);
}

static struct tag *tag_of(struct tags *tags, const struct label *label)
{
    int64_t fields[] = {label->key, label->text, label->number};
    uint32_t id = interner_add(&tags->index_by_label, fields, sizeof fields);
    if (id == tags->tag_of_label.count) {
        string_id text = label->text ? label->text : text_of_number(tags, label);
        uint32_t index = map_get(&tags->index_by_text, map_key_of_pair(label->key, text));
        if (index == MAP_NONE) {
            index = (uint32_t)VECTOR_PUSH(
                &tags->list, {label->key, text, !label->text, label->number, 0, {0, 0}});
            map_put(&tags->index_by_text, map_key_of_pair(label->key, text), index);
        }
        VECTOR_PUSH(&tags->tag_of_label, index);
    }
    return &tags->list.items[tags->tag_of_label.items[id]];
}

static int compare_tags(const void *left, const void *right, void *view)
{
    const struct tag *a = left, *b = right;
    if (a->key != b->key)
        return strcmp(view_text(view, a->key), view_text(view, b->key));
    if (value_abs(a->value) != value_abs(b->value))
        return COMPARE(value_abs(b->value), value_abs(a->value));
    return strcmp(view_text(view, a->text), view_text(view, b->text));
}

static int64_t sum_of(const struct tag *first, const struct tag *end)
{
    int64_t sum = 0;
    for (; first < end; first++)
        sum = value_add(sum, first->value);
    return sum;
}

static json_t *key_as_json(const struct tags *tags, const struct tag *first, const struct tag *end)
{
    const struct view *view = tags->view;
    json_t *rows = json_array();
    for (const struct tag *tag = first; tag < end; tag++) {
        json_t *row = json_pack("{so so}", "tag",
                                tag->is_number ? json_integer(tag->number)
                                               : json_of_text(view_text(view, tag->text)),
                                "value", report_json_value(view, tag->value));
        if (view->options.errors)
            json_object_set_new(
                row, "interval",
                report_json_interval(view, noise_interval(&view->noise, tag->value, tag->noise)));
        json_array_append_new(rows, row);
    }
    return json_pack("{so so so}", "key", json_of_text(view_text(view, first->key)), "total",
                     report_json_value(view, sum_of(first, end)), "rows", rows);
}

static size_t format_figure(const struct view *view, int64_t value, struct buffer *figure)
{
    figure->size = 0;
    buffer_puts(figure, view_format(view, value).text);
    if (view->total > 0)
        buffer_printf(figure, " (%s)", unit_percentage(value, view->total).text);
    return text_length(buffer_text(figure));
}

static void print_key(const struct view *view, const struct tag *first, const struct tag *end,
                      struct buffer *out)
{
    const struct terminal *terminal = &view->options.terminal;
    const char *key = view_text(view, first->key);
    int64_t sum = sum_of(first, end);
    buffer_printf(out, " %s", style_code(terminal, STYLE_BOLD));
    text_append_printable(out, key);
    buffer_printf(out, "%s: Total %s of %s", style_code(terminal, STYLE_PLAIN),
                  view_format(view, sum).text, view_format(view, view->total).text);
    if (view->total > 0)
        buffer_printf(out, " (%s)", unit_percentage(sum, view->total).text);
    buffer_putc(out, '\n');

    AUTO(buffer_destroy) struct buffer figure = {0};
    size_t widest = 0;
    for (const struct tag *tag = first; tag < end; tag++) {
        size_t length = format_figure(view, tag->value, &figure);
        widest = MAX(widest, length);
    }
    size_t indent = text_length(key) + 3 + widest;
    for (const struct tag *tag = first; tag < end; tag++) {
        buffer_repeat(out, ' ', indent - format_figure(view, tag->value, &figure));
        buffer_puts(out, buffer_text(&figure));
        if (view->options.errors)
            error_bar_print(view, noise_interval(&view->noise, tag->value, tag->noise), out);
        buffer_puts(out, ": ");
        if (terminal->width) {
            style_append_bar(out, terminal, tag->value, view->total);
            buffer_putc(out, ' ');
        }
        style_append_name(out, terminal, view_text(view, tag->text), indent + STYLE_BAR_WIDTH + 3);
        buffer_putc(out, '\n');
    }
    buffer_putc(out, '\n');
}

struct error *report_tags(struct view *view, const char *argument, struct buffer *out)
{
    (void)argument;
    AUTO(tags_destroy) struct tags tags = {.view = view};
    VECTOR_EACH (sample, &view->profile->samples) {
        for (uint32_t i = 0; i < sample->label_count; i++) {
            struct tag *tag = tag_of(&tags, profile_label_at(view->profile, sample, i));
            tag->value = value_add(tag->value, view_value(view, sample));
            noise_add(&tag->noise, view_noise(view, sample));
        }
    }
    if (tags.list.count)
        qsort_r(tags.list.items, tags.list.count, sizeof(struct tag), compare_tags, view);

    json_t *keys = view->options.json ? json_array() : NULL;
    for (size_t first = 0, end = 0; first < tags.list.count; first = end) {
        while (end < tags.list.count && tags.list.items[end].key == tags.list.items[first].key)
            end++;
        if (keys)
            json_array_append_new(
                keys, key_as_json(&tags, tags.list.items + first, tags.list.items + end));
        else
            print_key(view, tags.list.items + first, tags.list.items + end, out);
    }
    if (keys) {
        json_t *root = report_json_start(view);
        json_object_set_new(root, "tags", keys);
        report_json_finish(root, out);
    }
    return NULL;
}
