// Finds out, before running a program, why a preloaded client would see nothing of it.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "binary/elf_file.h"

// Looks through a script to its interpreter. `for_heap` adds the reasons that concern malloc.
// The error names the cause and the way out. A file that cannot be examined passes.
MUST_CHECK struct error *preflight_check(const char *path, bool for_heap);

// The same for a process that is running.
MUST_CHECK struct error *preflight_check_process(pid_t pid, bool for_heap);

// The name of a function that looks like a linked-in allocator's malloc, or null.
const char *preflight_other_allocator(const struct elf_file *file);
