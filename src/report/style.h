// What a terminal gets and a pipe does not: colour, bars, and names cut to the width.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "report/options.h"

// The names that have been cut to the width, so that no other is cut to the same text.
struct cut_names {
    struct interner texts;
    struct interner wholes;
    VECTOR(uint32_t) whole_by_text;
};

void cut_names_destroy(struct cut_names *names);

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_GOOD,
};

enum {
    STYLE_BAR_WIDTH = 10
};

// The escape sequence that switches to `style`, or nothing.
const char *style_code(const struct terminal *terminal, enum style style);
enum style style_of_share(int64_t value, int64_t total);
// STYLE_BAR_WIDTH columns, filled in proportion.
void style_append_bar(struct buffer *out, const struct terminal *terminal, int64_t value,
                      int64_t total);
// Appends text from a profile, safely, to a line of which `used` columns are taken.
void style_append_name(struct buffer *out, const struct terminal *terminal, const char *name,
                       size_t used);
