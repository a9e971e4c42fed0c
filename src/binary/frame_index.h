// Functions' extents from .eh_frame_hdr, which survives stripping.
#pragma once

#include "binary/elf_file.h"

// The extent of the frame description that covers `address`.
bool frame_index_find(const struct elf_file *file, uint64_t address, uint64_t *start,
                      uint64_t *end);
