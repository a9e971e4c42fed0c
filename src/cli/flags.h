// Command-line flags, as pprof takes them and as GNU programs do: one dash or two, the value
// after `=` or as the next argument, `-` and `_` alike in names.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct string_list {
    VECTOR(const char *) list;
};

enum flag_type {
    FLAG_SWITCH,   // bool; takes a value only as -name=false
    FLAG_TEXT,     // const char *
    FLAG_LIST,     // struct string_list; may repeat
    FLAG_INTEGER,  // int64_t
    FLAG_REAL,     // double
    FLAG_SIZE,     // uint64_t, in bytes: 4096, 64KiB, 1M
    FLAG_DURATION, // uint64_t, in nanoseconds: 10s, 1.5ms; a bare number is seconds
    FLAG_ALIAS,    // a switch that stands for others
    FLAG_REFUSED,  // one of pprof's that we lack
    FLAG_CHOICE,   // int: the value's position in `value_name`, a list like "a|b|c"
};

struct flag {
    const char *name;
    enum flag_type type;
    void *target;
    const char *value_name; // in help; for an alias, "name=value", with any switches in front
    const char *help;       // null keeps it out of the help
};

// A table ends with an entry that has no name. A set of tables ends with null.
// With `stop_at_operand`, the first operand ends the flags, as it must before a command.
MUST_CHECK struct error *flags_parse(const struct flag *const *tables, char **arguments,
                                     bool stop_at_operand, struct string_list *operands);
const struct flag *flags_find(const struct flag *const *tables, const char *name, size_t name_size);
// `value` is null for a bare switch, and must outlive the target.
MUST_CHECK struct error *flags_assign(const struct flag *const *tables, const struct flag *flag,
                                      const char *value);
void flags_describe(const struct flag *const *tables, struct buffer *out);

void flags_print_values(const struct flag *table, struct buffer *out);

// How many single-letter slips turn one into the other.
size_t flags_distance(const char *a, size_t a_size, const char *b);
void string_list_destroy(struct string_list *strings);
