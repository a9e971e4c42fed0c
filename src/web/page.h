// One page that shows a profile. Its script does the sums, so it needs no server.
#pragma once

#include "report/view.h"

struct heap_size {
    double seconds;
    int64_t bytes;
};

// All zero is empty.
struct page {
    VECTOR(struct heap_size) timeline;
    VECTOR(struct noise) wholes; // for each column, before any filter
    VECTOR(double) scales;       // likewise: what -normalize multiplies it by
};

// Call it before the profile is filtered.
void page_measure(struct page *page, const struct profile *profile,
                  const struct subtraction *subtraction);
// What the script loads: a 64-bit length, that much JSON, and the arrays that the JSON lists.
void page_write_data(const struct page *page, struct view *view, const char *title,
                     struct buffer *out);
// The page, holding `data`; with null, it asks its server for them.
void page_write_html(const struct buffer *data, struct buffer *out);
void page_destroy(struct page *page);
