// Whether an address can be a return address.
#pragma once

#include "binary/elf_file.h"

// Whether the bytes before `address` spell a call. x86 cannot be decoded backwards with
// certainty, so "no" is sure and "yes" is likely.
bool call_site_precedes(const struct elf_file *file, uint64_t address);
