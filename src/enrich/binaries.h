// Finds, on this machine, the binaries that a profile's mappings name.
//
// They are sought as pprof seeks them: the one given on the command line, then under
// $PPROF_BINARY_PATH, then at the recorded path. One of another build is never used.
#pragma once

#include "base/buffer.h"
#include "binary/image.h"
#include "profile/profile.h"

// Zero it and set the first two fields.
struct binaries {
    const char *given;                // for the main binary, or whichever has its build ID; or null
    const char *const *debug_folders; // ends with null, or is null
    struct interner keys;
    VECTOR(struct found_binary) found;
};

// Never null. If nothing fits, the image has no file, and its problem says why.
struct image *binaries_image(struct binaries *binaries, const struct profile *profile,
                             uint32_t mapping);
// Appends "FUNCTION FILE:LINE" for the innermost frame at an address in one of those images.
void binaries_describe(struct binaries *binaries, struct image *image, uint64_t address,
                       struct buffer *out);
// Whether any frame at that address lies in the file `path`.
bool binaries_names_file(struct binaries *binaries, struct image *image, uint64_t address,
                         const char *path);
void binaries_destroy(struct binaries *binaries);

// Whether the file starts as an ELF file does.
bool binaries_is_binary(const char *path);
