// The functions that an image's symbols name, by address. All zero is an empty table.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "binary/elf_file.h"

struct symbol {
    uint64_t start, end;
    const char *name;      // lives in the file that it came from
    const char *unit_name; // the source file of a static function, or null
    uint32_t unit;         // tells apart source files of one name; 0 with no unit_name
    uint8_t rank;          // among aliases, the lowest names the code
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct arena names;
};

// Adds the functions of a table of type SHT_SYMTAB or SHT_DYNSYM. False if `file` has none.
bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type);
// Call after the last addition. Of the names for one address it keeps the same one every time.
void symbol_table_finish(struct symbol_table *table, const struct elf_file *code);
// The symbol whose extent holds `address`; never merely the nearest one.
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_destroy(struct symbol_table *table);

// The address of a function that the file exports, or 0.
uint64_t symbol_table_exported(const struct elf_file *file, const char *name);

// Calls `visit` with each defined function of either table until it returns true.
bool symbol_table_any_defined(const struct elf_file *file,
                              bool (*visit)(const char *name, bool is_exported, void *context),
                              void *context);
