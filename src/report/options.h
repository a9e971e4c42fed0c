// Everything that shapes a report. Names and defaults are pprof's where it has them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum granularity {
    BY_FUNCTIONS,
    BY_FILE_FUNCTIONS,
    BY_FILES,
    BY_LINES,
    BY_ADDRESSES,
};

// Where the report goes. All zero is a pipe, which gets pprof's plain layout.
struct terminal {
    unsigned width; // 0 if it is not a terminal
    bool has_color;
};

// Strings are borrowed, and null when unset.
struct report_options {
    const char *sample_index; // a number or a name
    const char *unit;
    int granularity;
    bool no_inlines, show_columns;
    bool own_code, merge_names;

    bool by_cum, trim;
    int64_t node_count; // negative: the report's own default
    double node_fraction, edge_fraction;

    const char *source_path, *trim_path;
    bool json, compact_labels, intel_syntax;
    struct terminal terminal;
    struct buffer *remarks; // lines for standard error; may be null
};

#define REPORT_DEFAULTS                                                                            \
    ((struct report_options){.unit = "minimum",                                                    \
                             .trim = true,                                                         \
                             .node_count = -1,                                                     \
                             .node_fraction = 0.005,                                               \
                             .edge_fraction = 0.001})
