// How to get from one address's frame to its caller's, in a few bytes.
//
// The CFA is the stack pointer before the call that made the frame.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "binary/image.h"
#include "unwind/machine_x86_64.h"

enum unwind_kind {
    // CFA = sp + cfa_offset. The return address is at CFA - 8.
    UNWIND_FROM_SP,
    // The same from `cfa_register`.
    UNWIND_FROM_REGISTER,
    // No information. Guess a frame pointer: CFA = bp + 16, and bp was saved at CFA - 16.
    UNWIND_GUESS,
    // Anything else (a PLT stub, a signal frame, a realigned stack): evaluate `frame`.
    UNWIND_EXPRESSION,
    // The thread's first frame.
    UNWIND_ROOT,
    // The same, under a return address that no call made: it is the start of the function.
    UNWIND_PLANTED_ROOT,
};

struct unwind_rule {
    uint8_t kind;
    uint8_t cfa_register;
    // Each preserved register was saved at CFA + 8 * this; 0 means that it is unchanged.
    int8_t saved_at[PRESERVED_COUNT];
    union {
        int64_t cfa_offset;
        Dwarf_Frame *frame; // owned by the table
    };
};

extern const struct unwind_rule unwind_guess;

// The rules of one image, each asked of libdw once. Zero it and set `image`.
struct unwind_table {
    struct image *image;
    bool started;
    Dwarf_CFI *eh_frame;
    struct map index_by_address;
    VECTOR(struct unwind_rule) rules;
};

// For a return address, pass the address before it and set `is_return`.
struct unwind_rule unwind_table_find(struct unwind_table *table, uint64_t address, bool is_return);
void unwind_table_destroy(struct unwind_table *table);
