#include "symbols/dwarf_units.h"

#include <dwarf.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
    MAX_NESTING = 512
};

struct range_cursor {
    ptrdiff_t offset;
    Dwarf_Addr base, start, end;
};

// Skips code that the linker discarded, which it leaves at address 0 or 1, or at the very top.
static bool next_range(Dwarf_Die *die, struct range_cursor *cursor)
{
    while ((cursor->offset =
                dwarf_ranges(die, cursor->offset, &cursor->base, &cursor->start, &cursor->end)) > 0)
        if (cursor->start > 1 && cursor->start < cursor->end)
            return true;
    return false;
}

struct walk {
    struct dwarf_unit *unit;
    // Inlined ranges of the functions being walked. They nest, and each one's must end up adjacent.
    VECTOR(struct scope_range) pending;
};

// Returns the new scope, or DWARF_NO_PARENT if the entry has no code.
static uint32_t add_scope(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
    struct dwarf_unit *unit = walk->unit;
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return DWARF_NO_PARENT;
    uint32_t scope = DWARF_NO_PARENT;
    for (struct range_cursor cursor = {0}; next_range(die, &cursor);) {
        if (scope == DWARF_NO_PARENT)
            scope = (uint32_t)VECTOR_PUSH(&unit->scopes, {.die = die->addr, .parent = parent});
        if (parent == DWARF_NO_PARENT)
            VECTOR_PUSH(&unit->functions, {cursor.start, cursor.end, scope});
        else
            VECTOR_PUSH(&walk->pending, {cursor.start, cursor.end, scope});
    }
    return scope;
}

static void close_function(struct walk *walk, uint32_t scope, size_t first_pending)
{
    struct dwarf_unit *unit = walk->unit;
    unit->scopes.items[scope].first_inlined = (uint32_t)unit->inlined.count;
    unit->scopes.items[scope].inlined_count = (uint32_t)(walk->pending.count - first_pending);
    for (size_t i = first_pending; i < walk->pending.count; i++)
        VECTOR_PUSH(&unit->inlined, walk->pending.items[i]);
    walk->pending.count = first_pending;
}

static bool is_type(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

struct position {
    uint32_t code, name; // the enclosing scopes
    uint32_t *unnamed_types;
    unsigned depth;
};

static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct position position);

// Returns the last byte of the entry's subtree if that was walked, and otherwise null.
static void *walk_entry(struct walk *walk, Dwarf_Die *die, struct position position)
{
    struct dwarf_unit *unit = walk->unit;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_inlined_subroutine && position.code != DWARF_NO_PARENT) {
        position.code = add_scope(walk, die, position.code);
        return walk_children(walk, die, position);
    }
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return walk_children(walk, die, position);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_namespace && tag != DW_TAG_module &&
        !is_type(tag))
        return NULL;

    size_t first_pending = walk->pending.count;
    position.code =
        tag == DW_TAG_subprogram ? add_scope(walk, die, DWARF_NO_PARENT) : DWARF_NO_PARENT;
    if (dwarf_haschildren(die) <= 0)
        return NULL;
    bool is_unnamed_type = is_type(tag) && !dwarf_hasattr(die, DW_AT_name);
    position.name = (uint32_t)VECTOR_PUSH(
        &unit->names, {(uintptr_t)die->addr, (uintptr_t)die->addr, position.name,
                       is_unnamed_type ? ++*position.unnamed_types : 0});
    uint32_t unnamed_types = 0;
    position.unnamed_types = &unnamed_types;
    void *last = walk_children(walk, die, position);
    unit->names.items[position.name].end = (uintptr_t)last;
    if (position.code != DWARF_NO_PARENT)
        close_function(walk, position.code, first_pending);
    return last;
}

// Returns the zero byte that ends the children, or null.
static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct position position)
{
    Dwarf_Die child;
    if (position.depth++ > MAX_NESTING || dwarf_child(parent, &child) != 0)
        return NULL;
    for (;;) {
        // Asking for the sibling would read a subtree again, once for each level above it.
        unsigned char *last = walk_entry(walk, &child, position);
        if (last && position.depth > 1) {
            if (last[1] == 0)
                return last + 1;
            child = dwarf_unit_die(walk->unit, last + 1);
            continue;
        }
        // At the end of the list, libdw leaves its closing byte in a separate result.
        Dwarf_Die sibling = {0};
        int result = dwarf_siblingof(&child, &sibling);
        if (result != 0)
            return result > 0 ? sibling.addr : NULL;
        child = sibling;
    }
}

static int compare_scope_ranges(const void *left, const void *right)
{
    const struct scope_range *a = left, *b = right;
    // Where the linker folded functions into one, the first in the unit must come last.
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->scope, a->scope);
}

struct dwarf_unit *dwarf_units_holding(struct dwarf_units *units, Dwarf_Die *die)
{
    uint32_t index = map_get(&units->index_by_handle, (uintptr_t)die->cu);
    if (index != MAP_NONE)
        return units->walked.items[index];

    struct dwarf_unit *unit = NEW(struct dwarf_unit);
    index = (uint32_t)VECTOR_PUSH(&units->walked, unit);
    map_put(&units->index_by_handle, (uintptr_t)die->cu, index);
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(die->cu, NULL, &type, &unit->lines, &split, NULL, NULL, NULL) != 0)
        return unit;
    unit->root = type == DW_UT_skeleton && split.addr ? split : unit->lines;
    unit->lacks_split = type == DW_UT_skeleton && !split.addr;
    map_put(&units->index_by_handle, (uintptr_t)unit->root.cu, index);

    struct walk walk = {.unit = unit};
    uint32_t unnamed_types = 0;
    walk_children(&walk, &unit->root,
                  (struct position){DWARF_NO_PARENT, DWARF_NO_PARENT, &unnamed_types, 0});
    VECTOR_FREE(&walk.pending);
    VECTOR_SORT(&unit->functions, compare_scope_ranges);
    return unit;
}

static int compare_unit_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    // Of units that claim the same code (an inline function), the linker kept the first one's.
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->die, a->die);
}

static void index_units(struct dwarf_units *units)
{
    Dwarf_Off offset = 0, next;
    size_t header_size;
    // By offset, because dwarf_get_units would open every .dwo file.
    for (; dwarf_nextcu(units->dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0;
         offset = next) {
        Dwarf_Die root;
        if (!dwarf_offdie(units->dwarf, offset + header_size, &root))
            continue;
        for (struct range_cursor cursor = {0}; next_range(&root, &cursor);)
            VECTOR_PUSH(&units->ranges, {cursor.start, cursor.end, root.addr});
    }
    VECTOR_SORT(&units->ranges, compare_unit_ranges);
}

struct dwarf_unit *dwarf_units_covering(struct dwarf_units *units, uint64_t address)
{
    if (!units->is_indexed)
        index_units(units);
    units->is_indexed = true;
    enum {
        MAX_OVERLAP = 16
    };
    size_t index = VECTOR_UPPER_BOUND(&units->ranges, start, address);
    for (size_t steps = 0; index > 0 && steps < MAX_OVERLAP; steps++) {
        const struct unit_range *range = &units->ranges.items[--index];
        Dwarf_Die root;
        if (address < range->end && dwarf_die_addr_die(units->dwarf, range->die, &root))
            return dwarf_units_holding(units, &root);
    }
    return NULL;
}

uint32_t dwarf_unit_scope_at(const struct dwarf_unit *unit, uint64_t address)
{
    size_t index = VECTOR_UPPER_BOUND(&unit->functions, start, address);
    if (index == 0 || address >= unit->functions.items[index - 1].end)
        return DWARF_NO_PARENT;
    uint32_t scope = unit->functions.items[index - 1].scope;
    const struct code_scope *function = &unit->scopes.items[scope];
    for (uint32_t i = 0; i < function->inlined_count; i++) {
        const struct scope_range *range = &unit->inlined.items[function->first_inlined + i];
        if (address - range->start < range->end - range->start &&
            unit->scopes.items[range->scope].parent == scope)
            scope = range->scope;
    }
    return scope;
}

uint32_t dwarf_unit_name_scope_of(const struct dwarf_unit *unit, const Dwarf_Die *die)
{
    uintptr_t address = (uintptr_t)die->addr;
    uint32_t scope = (uint32_t)VECTOR_UPPER_BOUND(&unit->names, start, address - 1) - 1;
    while (scope != DWARF_NO_PARENT && address > unit->names.items[scope].end)
        scope = unit->names.items[scope].parent;
    return scope;
}

void dwarf_units_destroy(struct dwarf_units *units)
{
    VECTOR_EACH (unit, &units->walked) {
        VECTOR_FREE(&(*unit)->scopes);
        VECTOR_FREE(&(*unit)->functions);
        VECTOR_FREE(&(*unit)->inlined);
        VECTOR_FREE(&(*unit)->names);
        free(*unit);
    }
    VECTOR_FREE(&units->walked);
    VECTOR_FREE(&units->ranges);
    map_destroy(&units->index_by_handle);
}
