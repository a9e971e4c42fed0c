// One process's code that has no file, and the names that its JIT compiler gives to it.
//
// A compiler may announce a function long after it has run: it buffers, or writes its map at
// exit. So a frame there is at first a provisional place, which is only an address, and gets its
// real place as late as can be.
#pragma once

#include "record/catalog.h"
#include "record/jit_functions.h"

struct generated_code {
    struct catalog *catalog;
    uint32_t id; // in the catalog
    pid_t pid;
    int root_fd;    // the process's root folder, for as long as it runs
    char *map_path; // from there
    uid_t owner;
    int64_t process_start_ns, last_reading_ns;
    struct jit_file file;
    struct jit_functions functions;
    struct map region_by_address, identity_by_region, identity_by_origin;
    struct interner place_keys;
    VECTOR(uint32_t) places; // by key
};

// The catalog owns the result.
struct generated_code *generated_code_create(struct catalog *catalog, pid_t pid);
void generated_code_use_dump(struct generated_code *code, const char *path);
// Takes in what the compiler has written since the last call.
void generated_code_read(struct generated_code *code);
// Reads for the last time.
void generated_code_end(struct generated_code *code);
void generated_code_destroy(struct generated_code *code);

// `region` is the start of the mapping: nameless code is one function for each.
uint32_t generated_code_provisional_place(struct generated_code *code, uint64_t address,
                                          uint64_t region);
// The real place of a provisional one that was sampled at that time, or at a time of 0 for
// unknown. If a time is given and nothing has been announced there yet, it stays provisional.
uint32_t generated_code_settle(struct catalog *catalog, uint32_t place, int64_t time_ns);
