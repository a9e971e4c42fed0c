// One executable or library, with whatever is known about it. Addresses are in the file's own
// terms. Everything beyond the file itself is loaded on first use, by the one thread that owns it.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"
#include "binary/go_table.h"
#include "binary/symbol_table.h"

struct image {
    char *path;            // as the profiled program knew it
    char *build_id;        // in hexadecimal; empty if unknown
    struct elf_file *file; // null if it could not be had
    char *problem;         // why it, or its debug information, is missing or unusable; or null
    const char *const *debug_folders; // searched before the system's; ends with null; borrowed
    struct image_parts *parts;
};

// Takes over `file`, which may be null.
struct image *image_create(const char *path, const char *build_id, struct elf_file *file);
void image_destroy(struct image *image);
// Records the first problem, and destroys `err`.
void image_note_problem(struct image *image, struct error *err);
// False if there is no file, or it had been overwritten a millisecond ago.
bool image_is_readable(struct image *image);

// Null if there is no debug information. Debug information that is there but cannot be read
// also sets `problem`.
Dwarf *image_dwarf(struct image *image);
// Never null; perhaps empty.
const struct symbol_table *image_symbols(struct image *image);

// Never null; empty unless the file is Go's.
const struct go_table *image_go_table(struct image *image);
// Asks debuginfod for debug information that is not on this machine. It can take minutes.
void image_fetch_debug_file(struct image *image);

// Code with no file (the kernel's, a JIT's) has an image of nothing but symbols. This adds one
// of a single byte, and returns its address. Those of one name and `identity` are one function.
uint64_t image_make_up_symbol(struct image *image, const char *name, uint32_t identity);
// The address of code at `offset` in the file, or in a made-up image.
bool image_code_address(struct image *image, uint64_t offset, uint64_t *address);

struct address_range {
    uint64_t start, end;
};

// The piece of code that holds `address`, by unwind information or else by symbol.
bool image_function_range(struct image *image, uint64_t address, struct address_range *range);
