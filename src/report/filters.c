#include "report/filters.h"

#include "base/text.h"
#include "profile/frame_filter.h"
#include "profile/label_filter.h"

const char *const filter_names[FILTER_COUNT] = {
    [FILTER_FOCUS] = "focus",
    [FILTER_IGNORE] = "ignore",
    [FILTER_HIDE] = "hide",
    [FILTER_SHOW] = "show",
    [FILTER_SHOW_FROM] = "show_from",
    [FILTER_TAG_FOCUS] = "tagfocus",
    [FILTER_TAG_IGNORE] = "tagignore",
    [FILTER_TAG_SHOW] = "tagshow",
    [FILTER_TAG_HIDE] = "taghide",
    [FILTER_PRUNE_FROM] = "prune_from",
};

static struct error *apply(struct profile *profile, enum filter filter, const char *text,
                           bool *matched)
{
    if (filter == FILTER_TAG_FOCUS || filter == FILTER_TAG_IGNORE)
        return label_filter_select(profile, text, filter == FILTER_TAG_FOCUS, matched);
    AUTO_PATTERN struct pattern *pattern = NULL;
    TRY(pattern_compile(text, false, &pattern));
    if (filter == FILTER_FOCUS || filter == FILTER_IGNORE)
        *matched = frame_filter_select(profile, pattern, filter == FILTER_FOCUS);
    else if (filter == FILTER_HIDE || filter == FILTER_SHOW)
        *matched = frame_filter_hide(profile, pattern, filter == FILTER_SHOW);
    else if (filter == FILTER_SHOW_FROM)
        *matched = frame_filter_show_from(profile, pattern);
    else if (filter == FILTER_PRUNE_FROM)
        *matched = frame_filter_prune_from(profile, pattern);
    else
        *matched = label_filter_hide(profile, pattern, filter == FILTER_TAG_SHOW);
    return pattern_check(pattern);
}

struct error *filters_apply(struct view *view)
{
    for (enum filter filter = 0; filter < FILTER_COUNT; filter++) {
        const char *text = view->options.filters[filter];
        bool matched = true;
        if (text && *text)
            TRY(error_wrap(apply(view->profile, filter, text, &matched), "-%s",
                           filter_names[filter]));
        if (!matched)
            view_remark(view, "-%s=%s matched nothing%s", filter_names[filter], text,
                        filter == FILTER_TAG_FOCUS && strchr("0123456789", text[strlen(text) - 1])
                            ? "; a size needs a unit, as in 32768b"
                            : "");
    }
    return NULL;
}

void filters_add_tag_frames(struct view *view)
{
    const char *keys[] = {view->options.tag_leaf, view->options.tag_root};
    for (int at_root = 0; at_root <= 1; at_root++)
        if (keys[at_root] && *keys[at_root] &&
            !label_filter_add_frames(view->profile, keys[at_root], at_root, view->options.unit))
            view_remark(view, "no sample has a label named %s", keys[at_root]);
}

void filters_print(const struct report_options *options, struct buffer *out)
{
    enum {
        LONGEST = 80
    };
    bool is_first = true;
    for (enum filter filter = 0; filter < FILTER_PRUNE_FROM; filter++) {
        if (!options->filters[filter] || !*options->filters[filter])
            continue;
        AUTO_FREE char *line =
            string_format("%s=%s", filter_names[filter], options->filters[filter]);
        bool is_cut = strlen(line) > LONGEST;
        if (is_cut)
            line[LONGEST] = 0;
        buffer_puts(out, is_first ? "Active filters:\n   " : "   ");
        text_append_printable(out, line);
        buffer_puts(out, is_cut ? "…\n" : "\n");
        is_first = false;
    }
}
