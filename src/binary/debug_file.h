// Finds the files that hold what was stripped from a binary.
//
// A candidate counts only if its build ID, or else its checksum, matches. Finding nothing is no
// error: the result is then null. Finding only a file that does not match is one.
// `folders` ends with null, or is null; /usr/lib/debug is searched after them.
#pragma once

#include "binary/elf_file.h"

// By build ID, then by .gnu_debuglink. `original_path` is where the binary was installed.
MUST_CHECK struct error *debug_file_find(const struct elf_file *binary, const char *original_path,
                                         const char *const *folders, struct elf_file **found);

// The file into which dwz moved what `debug_file` shares with others. Here, a file that is
// needed and cannot be found is an error.
MUST_CHECK struct error *debug_file_find_shared(const struct elf_file *debug_file,
                                                const char *const *folders,
                                                struct elf_file **found);

// MiniDebugInfo: a symbol table kept, compressed, inside the binary.
MUST_CHECK struct error *debug_file_unpack_mini(const struct elf_file *binary,
                                                struct elf_file **found);
