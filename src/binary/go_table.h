// The table through which Go's runtime knows its own code: names, lines, inlined calls and frame
// sizes. It survives stripping. This reads the layouts of Go 1.18 and later.
#pragma once

#include "binary/elf_file.h"

struct go_span {
    const unsigned char *bytes;
    size_t size;
};

// All zero is the table of a file that has none.
struct go_table {
    const struct elf_file *file;
    struct go_span names, units, files, values, functions;
    uint64_t function_count, text, function_data;
    bool has_start_lines; // from Go 1.20
};

// A file that is not Go's is no error.
MUST_CHECK struct error *go_table_open(const struct elf_file *file, struct go_table *table);

struct go_function {
    uint64_t start, end;
    const char *name;
    bool is_outermost; // nothing called it
    bool switches_stacks;
    struct go_span record;
};

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);
// How far sp is below the return address; negative if that is not known.
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address);

struct go_frame {
    // Each function has its own copy. Before Go 1.21, all instances of a generic read f[...].
    const char *name;
    const char *file;
    uint32_t line, start_line;
};

// Describes the innermost frame at `*address`. If that was inlined, it moves `*address` to the
// call and returns true.
bool go_table_next_frame(const struct go_table *table, const struct go_function *function,
                         uint64_t *address, struct go_frame *frame);
