// Names and source files of debug entries.
#pragma once

#include "base/buffer.h"
#include "symbols/dwarf_units.h"

// The entry that first declared a function, from any instance or definition of it.
Dwarf_Die dwarf_names_declaration(Dwarf_Die *die);
// Null if the compiler gave none, as gcc does not to C++ functions with internal linkage.
const char *dwarf_names_linkage(Dwarf_Die *die);
// Spells out what a mangled name would have said: ns::Type::f(int, char const*).
void dwarf_names_append_signature(struct dwarf_units *units, Dwarf_Die *die, struct buffer *out);

// The full path that a DW_AT_decl_file or DW_AT_call_file stands for. The caller frees it.
// Empty if `attribute` is null or names no file.
char *dwarf_names_file(Dwarf_Attribute *attribute);
// The full path of a file in the line table of the unit whose root is given.
char *dwarf_names_resolve(Dwarf_Die *root, const char *path);
// 0 if `attribute` is null.
uint32_t dwarf_names_number(Dwarf_Attribute *attribute);
