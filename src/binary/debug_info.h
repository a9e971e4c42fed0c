// Opens a file's DWARF for libdw.
//
// Compressed sections are inflated here. libdw would inflate all of them, the large ones that
// describe variables included, at a third of the speed, and Debian 12's cannot read zstd.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

// All zero is closed.
struct debug_info {
    Dwarf *dwarf;
    struct elf_file *inflated;
    // What dwz moved out of it.
    struct elf_file *shared_file;
    struct debug_info *shared;
};

bool debug_info_is_in(const struct elf_file *file);
// Whether that is more than rules for unwinding, which some stripped files keep.
bool debug_info_describes_code(const struct elf_file *file);
// `file` must outlive the result. After an error, `info->dwarf` is null.
MUST_CHECK struct error *debug_info_open(const struct elf_file *file, const char *const *folders,
                                         struct debug_info *info);
void debug_info_close(struct debug_info *info);
