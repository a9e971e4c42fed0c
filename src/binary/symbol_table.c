#include "binary/symbol_table.h"

#include <string.h>

#include "binary/frame_index.h"
#include "binary/plt_x86_64.h"

struct symbol_cursor {
    const struct elf_file *file;
    Elf_Data *data;
    size_t strings;
    int index;
    const char *unit_name;
    uint32_t unit;
};

static bool cursor_start(struct symbol_cursor *cursor, const struct elf_file *file, uint32_t type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            *cursor = (struct symbol_cursor){
                .file = file, .data = elf_getdata(section, NULL), .strings = header.sh_link};
            return cursor->data != NULL;
        }
    }
    return false;
}

// Moves to the next defined function and returns its name, or null at the end.
static const char *cursor_next(struct symbol_cursor *cursor, GElf_Sym *symbol)
{
    while (gelf_getsym(cursor->data, cursor->index++, symbol)) {
        int type = GELF_ST_TYPE(symbol->st_info);
        // Assembly often leaves the type out, but gives a size.
        bool is_function =
            type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
        if (type != STT_FILE && (!is_function || symbol->st_shndx == SHN_UNDEF))
            continue;
        const char *name = elf_strptr(cursor->file->elf, cursor->strings, symbol->st_name);
        if (type == STT_FILE) {
            cursor->unit_name = name && *name ? name : NULL;
            cursor->unit = (uint32_t)cursor->index;
        } else if (name && *name) {
            return name;
        }
    }
    return NULL;
}

bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    struct symbol_cursor cursor;
    if (!cursor_start(&cursor, file, type))
        return false;
    GElf_Sym symbol;
    for (const char *name; (name = cursor_next(&cursor, &symbol));) {
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        bool is_static = is_local && cursor.unit_name;
        // The name that callers use: `write` before `__write` and `__GI___write`. An ifunc's
        // address is that of its resolver, so any other name fits the code better.
        size_t rank = MIN(strspn(name, "_"), 3) + (is_local ? 4 : 0) +
                      (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? 8 : 0);
        VECTOR_PUSH(&table->symbols, {symbol.st_value, symbol.st_value + symbol.st_size, name,
                                      is_static ? cursor.unit_name : NULL,
                                      is_static ? cursor.unit : 0, (uint8_t)rank});
    }
    return true;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->end != b->end)
        return COMPARE(b->end, a->end);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    size_t a_size = strlen(a->name), b_size = strlen(b->name);
    return a_size != b_size ? COMPARE(a_size, b_size) : strcmp(a->name, b->name);
}

void symbol_table_finish(struct symbol_table *table, const struct elf_file *code)
{
    plt_add_symbols(table, code);
    VECTOR_SORT(&table->symbols, compare_symbols);
    size_t kept = 0;
    VECTOR_EACH (symbol, &table->symbols) {
        uint64_t start, end;
        if (symbol->end == symbol->start && frame_index_find(code, symbol->start, &start, &end) &&
            start == symbol->start)
            symbol->end = end;
        if (symbol->end > symbol->start &&
            (!kept || table->symbols.items[kept - 1].start != symbol->start))
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    // A function may enclose a few secondary entry points that end before it does.
    enum {
        MAX_ENCLOSED = 8
    };
    size_t index = VECTOR_UPPER_BOUND(&table->symbols, start, address);
    for (size_t steps = 0; index > 0 && steps < MAX_ENCLOSED; steps++)
        if (address < table->symbols.items[--index].end)
            return &table->symbols.items[index];
    return NULL;
}

void symbol_table_destroy(struct symbol_table *table)
{
    VECTOR_FREE(&table->symbols);
    arena_destroy(&table->names);
}

uint64_t symbol_table_exported(const struct elf_file *file, const char *name)
{
    struct symbol_cursor cursor;
    GElf_Sym symbol;
    if (!cursor_start(&cursor, file, SHT_DYNSYM))
        return 0;
    for (const char *next; (next = cursor_next(&cursor, &symbol));)
        if (strcmp(next, name) == 0)
            return symbol.st_value;
    return 0;
}

bool symbol_table_any_defined(const struct elf_file *file,
                              bool (*visit)(const char *name, bool is_exported, void *context),
                              void *context)
{
    static const uint32_t types[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct symbol_cursor cursor;
        GElf_Sym symbol;
        if (!cursor_start(&cursor, file, types[i]))
            continue;
        for (const char *name; (name = cursor_next(&cursor, &symbol));)
            if (visit(name, types[i] == SHT_DYNSYM, context))
                return true;
    }
    return false;
}
