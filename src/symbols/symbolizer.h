// From an address in an image to the frames there, inlined ones included.
#pragma once

#include "base/vector.h"
#include "binary/image.h"

// A function is its linkage name and declaring file, or lacking a name, its entry address.
// One symbolizer hands out each function once, so its address is its identity.
struct source_function {
    const char *name;         // readable, and not necessarily unique
    const char *linkage_name; // empty if the function has no name
    const char *file;         // that declares it; empty if unknown
    uint32_t line;
};

struct source_frame {
    const struct source_function *function;
    const char *file; // of this line, which may not be the function's
    uint32_t line, column;
};

struct source_frames {
    VECTOR(struct source_frame) list; // innermost first; the last is the physical function
};

// `image` must be readable or made up, and outlive the symbolizer, which owns all that it hands
// out.
struct symbolizer *symbolizer_create(struct image *image);
void symbolizer_destroy(struct symbolizer *symbolizer);

// Replaces `frames` with at least one. Code that nothing names is MODULE+0xENTRY.
// For a return address, pass the address before it.
void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, struct source_frames *frames);
