// Units of memory and time, with pprof's spellings and rounding.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The unit of counts that have fractions, which print as plain numbers.
#define UNIT_MILLIONTHS "millionths"

struct unit {
    const char *symbol;
    const char *spellings[3];
    double factor; // in the family's smallest unit
    int family;
    bool is_default; // taken when another family's unit is asked for
};

// Null for what is no unit of memory or time, such as "count".
const struct unit *unit_find(const char *name);

struct quantity {
    double value;
    const char *symbol; // static, or the `to` that was passed in
};

// `to` may be "auto" or "minimum": the largest unit in which the value is at least 1.
struct quantity unit_convert(int64_t value, const char *from, const char *to);

struct short_text {
    char text[64];
};

// "1.50s", "2s", "0".
struct short_text unit_format(int64_t value, const char *from, const char *to);
// Six characters or so: "12.37%", "  100%", "0.042%". Never negative.
struct short_text unit_percentage(int64_t value, int64_t total);
