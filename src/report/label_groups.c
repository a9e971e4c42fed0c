#include "report/label_groups.h"

#include "base/text.h"

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *format_group(const struct view *view, const struct label *first,
                          const struct label *end, const struct label_style *style)
{
    bool has_units = false;
    for (const struct label *label = first; label < end; label++)
        has_units |= label->key == first->key && label->unit;
    struct buffer text = {0};
    style->begin(view_text(view, first->key), &text);
    for (const struct label *label = first; label < end; label++) {
        if (label->key != first->key || !label->text != style->is_numeric)
            continue;
        buffer_puts(&text, label == first ? "" : " ");
        style->value(view, label, has_units, &text);
    }
    return buffer_release(&text);
}

void label_groups_print(const struct view *view, const struct sample *sample,
                        const struct label_style *style, struct buffer *out)
{
    AUTO(map_destroy) struct map seen = {0};
    VECTOR(char *) groups = {0};
    for (uint32_t i = 0; i < sample->label_count; i++) {
        const struct label *label = profile_label_at(view->profile, sample, i);
        if (!label->text == style->is_numeric && map_put(&seen, label->key, 0) == MAP_NONE)
            VECTOR_PUSH(&groups,
                        format_group(view, label, label + (sample->label_count - i), style));
    }
    VECTOR_SORT(&groups, compare_texts);
    VECTOR_EACH (group, &groups) {
        buffer_puts(out, group == groups.items ? "" : style->separator);
        text_append_printable(out, *group);
        buffer_puts(out, style->end);
        free(*group);
    }
    VECTOR_FREE(&groups);
}
