// Names for the stubs through which calls reach other objects. No symbol table has them.
#pragma once

#include "binary/symbol_table.h"

// Adds a symbol NAME@plt for each stub whose target is known by name.
void plt_add_symbols(struct symbol_table *table, const struct elf_file *file);
