// An index of an image's debug information: which unit covers an address, and within a unit,
// which function and which inlined calls.
//
// libdw's own look-ups rely on .debug_aranges, which clang leaves out, and walk a unit on every
// call. Here a unit is walked once, when it is first touched.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"

#define DWARF_NO_PARENT UINT32_MAX

// A function's code, or an inlined call.
struct code_scope {
    void *die;       // Dwarf_Die.addr
    uint32_t parent; // the scope that it was inlined into
    // For a function: its inlined calls' ranges, outermost first.
    uint32_t first_inlined, inlined_count;
};

struct scope_range {
    uint64_t start, end;
    uint32_t scope;
};

// A namespace, type or function that has declarations inside it.
struct name_scope {
    uintptr_t start, end; // of its entries in memory; `start` is its own Dwarf_Die.addr
    uint32_t parent;
    uint32_t unnamed_ordinal; // from 1, among its parent's types with no name
};

struct dwarf_unit {
    Dwarf_Die root;   // of the split unit if there is one
    Dwarf_Die lines;  // the entry that owns the line table
    bool lacks_split; // its entries are in a .dwo or .dwp that could not be read
    VECTOR(struct code_scope) scopes;
    VECTOR(struct scope_range) functions; // sorted
    VECTOR(struct scope_range) inlined;
    VECTOR(struct name_scope) names; // sorted
};

struct unit_range {
    uint64_t start, end;
    void *die;
};

// Zero it and set `dwarf`.
struct dwarf_units {
    Dwarf *dwarf;
    bool is_indexed;
    VECTOR(struct unit_range) ranges;
    struct map index_by_handle;
    VECTOR(struct dwarf_unit *) walked;
};

struct dwarf_unit *dwarf_units_covering(struct dwarf_units *units, uint64_t address);
// The unit that holds an entry, which after LTO or dwz need not be one with code.
struct dwarf_unit *dwarf_units_holding(struct dwarf_units *units, Dwarf_Die *die);
void dwarf_units_destroy(struct dwarf_units *units);

// The innermost scope at `address`, or DWARF_NO_PARENT.
uint32_t dwarf_unit_scope_at(const struct dwarf_unit *unit, uint64_t address);
// The innermost name scope that holds `die`, or DWARF_NO_PARENT.
uint32_t dwarf_unit_name_scope_of(const struct dwarf_unit *unit, const Dwarf_Die *die);

static inline Dwarf_Die dwarf_unit_die(const struct dwarf_unit *unit, void *address)
{
    return (Dwarf_Die){.addr = address, .cu = unit->root.cu};
}
