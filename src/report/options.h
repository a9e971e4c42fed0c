// Everything that shapes a report. Names and defaults are pprof's where it has them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "profile/compare.h"

enum granularity {
    BY_FUNCTIONS,
    BY_FILE_FUNCTIONS,
    BY_FILES,
    BY_LINES,
    BY_ADDRESSES,
};

// In the order in which they are applied.
enum filter {
    FILTER_FOCUS,
    FILTER_IGNORE,
    FILTER_HIDE,
    FILTER_SHOW,
    FILTER_SHOW_FROM,
    FILTER_TAG_FOCUS,
    FILTER_TAG_IGNORE,
    FILTER_TAG_SHOW,
    FILTER_TAG_HIDE,
    FILTER_PRUNE_FROM,
    FILTER_COUNT,
};

extern const char *const filter_names[FILTER_COUNT];

enum order {
    ORDER_FLAT,
    ORDER_CUM
};

// Where the report goes. All zero is a pipe, which gets pprof's plain layout.
struct terminal {
    unsigned width; // 0 if it is not a terminal
    bool has_color;
    bool keeps_names_whole;
    struct cut_names *cut_names; // may be null
};

// With --errors, a base is kept beside the profile, since a subtraction loses both sides' counts.
struct subtraction {
    struct pairing pairing; // no columns if there is no base
    bool normalizes, is_relative_to_base;
};

// Strings are borrowed, and null when unset.
struct report_options {
    const char *sample_index; // a number or a name
    const char *unit;
    double divide_by;
    bool mean, relative_percentages, drop_negative;

    const char *filters[FILTER_COUNT];
    const char *tag_root, *tag_leaf;
    int granularity;
    bool no_inlines, show_columns;
    bool own_code, merge_names, full_names;

    int order;
    bool trim;
    int64_t node_count; // negative: the report's own default
    double node_fraction, edge_fraction;

    const char *source_path, *trim_path;
    bool errors, json, compact_labels, intel_syntax;
    struct subtraction subtraction;
    struct terminal terminal;
    struct buffer *remarks; // lines for standard error; may be null
};

#define REPORT_DEFAULTS                                                                            \
    ((struct report_options){.unit = "minimum",                                                    \
                             .divide_by = 1,                                                       \
                             .trim = true,                                                         \
                             .node_count = -1,                                                     \
                             .node_fraction = 0.005,                                               \
                             .edge_fraction = 0.001})
