// A sample's labels as text, a line for each key, sorted.
#pragma once

#include "report/view.h"

struct label_style {
    bool is_numeric; // which of the two kinds to take
    // Both append. `has_units` says whether any value of that key in the sample states one.
    void (*begin)(const char *key, struct buffer *out);
    void (*value)(const struct view *view, const struct label *label, bool has_units,
                  struct buffer *out);
    const char *end, *separator; // after each key's values; between keys
};

void label_groups_print(const struct view *view, const struct sample *sample,
                        const struct label_style *style, struct buffer *out);
