// An ELF file in memory. Every pointer that it hands out lives as long as it does.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    unsigned char *bytes;
    size_t size;
    char *path;
    char *build_id; // in hexadecimal; empty if it has none
    bool is_mapped; // and so follows the file if that is overwritten in place
    struct stat status;
    uint64_t code_shift; // the binary's offsets of code, less those that this debug file states
};

struct elf_section {
    GElf_Shdr header;
    const char *name;
    const unsigned char *bytes; // null if the file does not hold them
};

// With `snapshot`, a file that is not the system's is read whole unless it is large, so that it
// may be overwritten afterwards, as a plugin under development is.
MUST_CHECK struct error *elf_file_open(const char *path, bool snapshot, struct elf_file **file);
// Takes over `bytes`, which came from malloc, even if it fails.
MUST_CHECK struct error *elf_file_adopt(const char *name, void *bytes, size_t size,
                                        struct elf_file **file);
void elf_file_destroy(struct elf_file *file);
// Whether reading it could now give another program's bytes, or raise SIGBUS.
bool elf_file_was_overwritten(const struct elf_file *file);

size_t elf_file_section_count(const struct elf_file *file);
bool elf_file_section_at(const struct elf_file *file, size_t index, struct elf_section *section);
// Only a section with contents is found.
bool elf_file_section(const struct elf_file *file, const char *name, struct elf_section *section);
bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment);

// The address in the file's own terms of code at `file_offset`. Only executable segments count:
// a linker may pack several segments into one page of the file.
bool elf_file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
bool elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *file_offset);
// A separate debug file has no code, and states other offsets for it than the binary did. This
// takes them from where the binary's code was mapped from. It does nothing to a binary.
void elf_file_place_code(struct elf_file *file, uint64_t mapped_offset);
// The loaded bytes from `address` to the end of its segment, or null.
const unsigned char *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size);
