#include "record/kernel_symbols.h"

#include "base/file.h"

static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

// ADDRESS TYPE NAME [MODULE]. Data is kept too, since a function ends where anything else starts.
static void load(struct kernel_symbols *symbols, struct catalog *catalog)
{
    enum {
        NAME_COLUMN = 19
    };
    symbols->is_loaded = true;
    symbols->module = catalog_add_made_up_module(catalog, "[kernel]");
    file_try_read("/proc/kallsyms", &symbols->text);
    buffer_text(&symbols->text);
    bool is_sorted = true;
    for (char *rest = symbols->text.data, *line;
         (line = strsep(&rest, "\n")) && strlen(line) > NAME_COLUMN;) {
        uint64_t address = strtoull(line, NULL, 16);
        bool is_code = strchr("tTwW", line[NAME_COLUMN - 2]);
        line[NAME_COLUMN + strcspn(line + NAME_COLUMN, "\t ")] = 0;
        is_sorted &=
            !symbols->list.count || symbols->list.items[symbols->list.count - 1].address <= address;
        if (address)
            VECTOR_PUSH(&symbols->list,
                        {address, is_code ? (uint32_t)(line + NAME_COLUMN - symbols->text.data) : 0,
                         CATALOG_NONE});
    }
    if (!is_sorted)
        VECTOR_SORT(&symbols->list, compare_symbols);
}

uint32_t kernel_symbols_place(struct kernel_symbols *symbols, struct catalog *catalog,
                              uint64_t address)
{
    enum {
        LARGEST_FUNCTION = 1 << 17
    };
    if (!symbols->is_loaded)
        load(symbols, catalog);
    size_t index = VECTOR_UPPER_BOUND(&symbols->list, address, address);
    struct kernel_symbol *symbol = index ? &symbols->list.items[index - 1] : NULL;
    if (!symbol || !symbol->name || address - symbol->address > LARGEST_FUNCTION)
        return catalog_named_place(catalog, "[kernel]");
    if (symbol->place == CATALOG_NONE)
        symbol->place = catalog_make_up_place(catalog, symbols->module,
                                              symbols->text.data + symbol->name, (uint32_t)index);
    return symbol->place;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    buffer_destroy(&symbols->text);
    VECTOR_FREE(&symbols->list);
}
