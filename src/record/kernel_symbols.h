// Names kernel addresses, from /proc/kallsyms. The profile gets made-up addresses in their
// place, so it does not give away where this kernel is loaded. All zero is an unread table.
#pragma once

#include "base/buffer.h"
#include "record/catalog.h"

struct kernel_symbol {
    uint64_t address;
    uint32_t name;  // an offset into the text
    uint32_t place; // CATALOG_NONE until it is needed
};

struct kernel_symbols {
    bool is_loaded;
    uint32_t module;
    struct buffer text;
    VECTOR(struct kernel_symbol) list;
};

// The place of the function that holds `address`; "[kernel]" if its name is withheld.
uint32_t kernel_symbols_place(struct kernel_symbols *symbols, struct catalog *catalog,
                              uint64_t address);
void kernel_symbols_destroy(struct kernel_symbols *symbols);
