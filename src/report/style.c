#include "report/style.h"

#include <math.h>

#include "base/text.h"

const char *style_code(const struct terminal *terminal, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
        [STYLE_HOT] = "\033[31m",  [STYLE_WARM] = "\033[33m", [STYLE_GOOD] = "\033[32m",
    };
    return terminal->has_color ? codes[style] : "";
}

static double share_of(int64_t value, int64_t total)
{
    return total ? fmin(fabs((double)value / (double)total), 1) : 0;
}

enum style style_of_share(int64_t value, int64_t total)
{
    if (value < 0)
        return STYLE_GOOD;
    if (share_of(value, total) >= 0.2)
        return STYLE_HOT;
    return share_of(value, total) >= 0.05 ? STYLE_WARM : STYLE_PLAIN;
}

void style_append_bar(struct buffer *out, const struct terminal *terminal, int64_t value,
                      int64_t total)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long left = lround(share_of(value, total) * STYLE_BAR_WIDTH * 8);
    buffer_puts(out, style_code(terminal, style_of_share(value, total)));
    for (int column = 0; column < STYLE_BAR_WIDTH; column++, left -= 8)
        buffer_puts(out, eighths[left < 0 ? 0 : MIN(left, 8)]);
    buffer_puts(out, style_code(terminal, STYLE_PLAIN));
}

void cut_names_destroy(struct cut_names *names)
{
    interner_destroy(&names->texts);
    interner_destroy(&names->wholes);
    VECTOR_FREE(&names->whole_by_text);
}

static bool claims(struct cut_names *names, const char *text, const char *whole)
{
    uint32_t id = interner_add_string(&names->texts, text),
             owner = interner_add_string(&names->wholes, whole);
    if (id == names->whole_by_text.count)
        VECTOR_PUSH(&names->whole_by_text, owner);
    return names->whole_by_text.items[id] == owner;
}

void style_append_name(struct buffer *out, const struct terminal *terminal, const char *name,
                       size_t used)
{
    enum {
        NARROWEST_NAME = 24
    };
    size_t start = out->size;
    if (terminal->width && !terminal->keeps_names_whole) {
        text_append_fitted(out, name,
                           terminal->width > used + NARROWEST_NAME ? terminal->width - used
                                                                   : NARROWEST_NAME);
        if (!terminal->cut_names || claims(terminal->cut_names, buffer_text(out) + start, name))
            return;
        out->size = start;
    }
    text_append_printable(out, name);
}
