// All the code that a recording has met, shared by its processes: each binary once, however
// often and wherever it was loaded, and each place in one. All zero is an empty catalog.
#pragma once

#include <sys/types.h>

#include "base/interner.h"
#include "deskid/deskid.h"
#include "unwind/rules.h"

#define CATALOG_NONE UINT32_MAX
// In place of a place's module: it is an address in generated code, and `name` says whose.
#define CATALOG_PROVISIONAL (UINT32_MAX - 1)

// Executable memory of one process, and what is known of the file behind it.
struct code_range {
    uint64_t start, end, file_offset;
    const char *path;     // empty for anonymous memory, "[vdso]" for the vDSO
    const char *build_id; // in hexadecimal; empty if unknown
    uint64_t inode;       // checked in place of a build ID; 0 if unknown
    bool is_client;
};

struct module {
    struct image *image;
    struct unwind_table rules;
    struct deskid_table skid;
    bool is_client; // our own frames are left out of stacks
    // Addresses in the profile are those of the first process that loaded it.
    uint64_t first_bias, lowest_offset, highest_offset;
};

// A place in a module, or with no module a frame that only has a name, such as "[lost]".
struct place {
    uint32_t module;
    uint32_t name; // in the catalog's names
    uint64_t offset;
};

struct catalog {
    struct interner module_keys; // one module may have several
    VECTOR(uint32_t) module_by_key;
    VECTOR(struct module *) modules;
    struct interner names;
    struct interner places; // of struct place
    const char *const *debug_folders;
    size_t modules_read_ahead;
    int64_t start_ns;
    VECTOR(struct generated_code *) generated; // of each process that has any
    uint32_t generated_module, generated_identities;
};

// Opens the range's file now, while `pid` may still help to find it, unless it is known.
// A file that is missing or of another build gives a module with no file, and a problem.
uint32_t catalog_add_module(struct catalog *catalog, pid_t pid, const struct code_range *range);

// Whether a mapping with this path has a file to read, as opposed to holding generated code.
bool catalog_is_file(const char *path);

// A module for code that has names and no file, and a new place in one. Places of one name and
// `identity` are in one function.
uint32_t catalog_add_made_up_module(struct catalog *catalog, const char *name);
uint32_t catalog_make_up_place(struct catalog *catalog, uint32_t module, const char *name,
                               uint32_t identity);

// Uses idle time to load libc's debug information, which every stack will need.
void catalog_read_ahead(struct catalog *catalog);

uint32_t catalog_place(struct catalog *catalog, uint32_t module, uint64_t offset);
uint32_t catalog_named_place(struct catalog *catalog, const char *name);

static inline const struct place *catalog_get_place(const struct catalog *catalog, uint32_t id)
{
    return interner_get(&catalog->places, id);
}

void catalog_destroy(struct catalog *catalog);
