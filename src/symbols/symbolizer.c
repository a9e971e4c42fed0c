#include "symbols/symbolizer.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_names.h"

struct function_key {
    uint32_t linkage_name, file; // in `strings`
    uint64_t distinction;        // for code that those two do not tell apart
};

struct symbolizer {
    struct image *image;
    struct dwarf_units units;
    struct interner strings;
    struct interner function_keys;
    VECTOR(struct source_function *) functions; // by key
    struct map function_by_entry;               // by the address of a debug entry or symbol
    struct map file_by_name;                    // by the address of a line table's string
    struct map symbol_by_name;                  // by name_key, once a clone has been met
};

struct symbolizer *symbolizer_create(struct image *image)
{
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    symbolizer->image = image;
    image_fetch_debug_file(image);
    symbolizer->units.dwarf = image_dwarf(image);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    VECTOR_EACH (function, &symbolizer->functions)
        free(*function);
    VECTOR_FREE(&symbolizer->functions);
    map_destroy(&symbolizer->function_by_entry);
    map_destroy(&symbolizer->file_by_name);
    map_destroy(&symbolizer->symbol_by_name);
    interner_destroy(&symbolizer->function_keys);
    interner_destroy(&symbolizer->strings);
    dwarf_units_destroy(&symbolizer->units);
    free(symbolizer);
}

static const char *keep(struct symbolizer *symbolizer, const char *text)
{
    return interner_get(&symbolizer->strings, interner_add_string(&symbolizer->strings, text));
}

// The strings in `description` are borrowed.
static uint32_t intern_function(struct symbolizer *symbolizer, struct source_function description,
                                uint64_t distinction)
{
    struct function_key key = {interner_add_string(&symbolizer->strings, description.linkage_name),
                               interner_add_string(&symbolizer->strings, description.file),
                               distinction};
    uint32_t index = interner_add(&symbolizer->function_keys, &key, sizeof key);
    if (index == symbolizer->functions.count) {
        struct source_function *function = NEW(struct source_function);
        *function = (struct source_function){keep(symbolizer, description.name),
                                             keep(symbolizer, description.linkage_name),
                                             keep(symbolizer, description.file), description.line};
        VECTOR_PUSH(&symbolizer->functions, function);
    }
    return index;
}

static bool needs_signature(Dwarf_Die *declaration, const char *name)
{
    Dwarf_Die root;
    int language = dwarf_diecu(declaration, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    bool is_cxx = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                  language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
    // What is external and has no linkage name is extern "C", unless it is a member.
    return is_cxx && (!dwarf_hasattr(declaration, DW_AT_external) || strpbrk(name, "<(~ ") ||
                      dwarf_hasattr(declaration, DW_AT_object_pointer));
}

static void append_readable(const char *linkage_name, const char *plain_name, struct buffer *out)
{
    AUTO_FREE char *demangled = demangle(linkage_name, DEMANGLE_SIGNATURE);
    buffer_puts(out, demangled ? demangled : plain_name);
    const char *arguments = strchr(plain_name, '<');
    if (demangled && arguments && demangle_is_legacy_rust(linkage_name))
        buffer_puts(out, arguments);
}

// MAP_NONE if the entry has no name at all.
static uint32_t describe_entry(struct symbolizer *symbolizer, Dwarf_Die *die)
{
    const char *plain_name = dwarf_diename(die), *linkage_name = dwarf_names_linkage(die);
    if (!plain_name && !linkage_name)
        return MAP_NONE;
    plain_name = plain_name ? plain_name : linkage_name;
    Dwarf_Die declaration = dwarf_names_declaration(die);
    // A constructor's variants and a function's clones are all the declared function.
    const char *declared_name = dwarf_names_linkage(&declaration);
    linkage_name = declared_name ? declared_name : linkage_name;

    AUTO(buffer_destroy) struct buffer name = {0};
    if (!linkage_name && needs_signature(&declaration, plain_name))
        dwarf_names_append_signature(&symbolizer->units, die, &name);
    else
        append_readable(linkage_name ? linkage_name : "", plain_name, &name);
    // gcc spells all of a function's lambdas alike when they are template arguments.
    bool is_ambiguous = !linkage_name && strstr(buffer_text(&name), "<lambda");

    Dwarf_Attribute attribute;
    AUTO_FREE char *file = dwarf_names_file(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
    struct source_function description = {
        .name = buffer_text(&name),
        .linkage_name = linkage_name ? linkage_name : buffer_text(&name),
        .file = file,
        .line = dwarf_names_number(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute)),
    };
    return intern_function(symbolizer, description, is_ambiguous ? (uintptr_t)declaration.addr : 0);
}

static const struct source_function *function_of_entry(struct symbolizer *symbolizer,
                                                       Dwarf_Die *die)
{
    // Inlined instances are many, and share their origin.
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
        die = &origin;
    uint32_t index = map_get(&symbolizer->function_by_entry, (uintptr_t)die->addr);
    if (index == MAP_NONE) {
        index = describe_entry(symbolizer, die);
        if (index == MAP_NONE)
            return NULL;
        map_put(&symbolizer->function_by_entry, (uintptr_t)die->addr, index);
    }
    return symbolizer->functions.items[index];
}

static uint64_t name_key(const char *name, uint32_t unit)
{
    return hash_pair(hash_bytes(name, strlen(name)), unit);
}

// A clone is local even if its function is not. Returns the symbol that has the function's unit.
static const struct symbol *original_of(struct symbolizer *symbolizer, const struct symbol *clone,
                                        const char *name)
{
    const struct symbol_table *table = image_symbols(symbolizer->image);
    if (!symbolizer->symbol_by_name.count)
        for (uint32_t i = 0; i < table->symbols.count; i++)
            map_put(&symbolizer->symbol_by_name,
                    name_key(table->symbols.items[i].name, table->symbols.items[i].unit), i);
    uint32_t index = map_get(&symbolizer->symbol_by_name, name_key(name, clone->unit));
    if (index == MAP_NONE)
        index = map_get(&symbolizer->symbol_by_name, name_key(name, 0));
    return index != MAP_NONE && text_equal(table->symbols.items[index].name, name)
               ? &table->symbols.items[index]
               : clone;
}

static uint32_t describe_symbol(struct symbolizer *symbolizer, const struct symbol *symbol)
{
    AUTO_FREE char *linkage_name =
        string_format("%.*s", (int)demangle_source_name_size(symbol->name), symbol->name);
    if (symbol->unit_name && !text_equal(linkage_name, symbol->name))
        symbol = original_of(symbolizer, symbol, linkage_name);
    AUTO_FREE char *demangled = demangle(linkage_name, DEMANGLE_SIGNATURE);
    struct source_function description = {demangled ? demangled : linkage_name, linkage_name,
                                          symbol->unit_name ? symbol->unit_name : "", 0};
    return intern_function(symbolizer, description, symbol->unit);
}

static const struct source_function *function_without_entry(struct symbolizer *symbolizer,
                                                            uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(image_symbols(symbolizer->image), address);
    uint32_t index = symbol ? map_get(&symbolizer->function_by_entry, (uintptr_t)symbol) : MAP_NONE;
    if (symbol && index == MAP_NONE) {
        index = describe_symbol(symbolizer, symbol);
        map_put(&symbolizer->function_by_entry, (uintptr_t)symbol, index);
    } else if (!symbol) {
        struct address_range range;
        uint64_t entry =
            image_function_range(symbolizer->image, address, &range) ? range.start : address;
        AUTO_FREE char *name =
            string_format("%s+0x%" PRIx64, path_base(symbolizer->image->path), entry);
        index = intern_function(symbolizer, (struct source_function){name, "", "", 0}, entry);
    }
    return symbolizer->functions.items[index];
}

static struct source_frame position_at(struct symbolizer *symbolizer, struct dwarf_unit *unit,
                                       uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->lines, address);
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0, column = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
        return (struct source_frame){.file = ""};
    uint32_t file = map_get(&symbolizer->file_by_name, (uintptr_t)name);
    if (file == MAP_NONE) {
        AUTO_FREE char *path = dwarf_names_resolve(&unit->lines, name);
        file = interner_add_string(&symbolizer->strings, path);
        map_put(&symbolizer->file_by_name, (uintptr_t)name, file);
    }
    return (struct source_frame){NULL, interner_get(&symbolizer->strings, file), (uint32_t)line,
                                 (uint32_t)column};
}

static struct source_frame position_of_call(struct symbolizer *symbolizer, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    AUTO_FREE char *file = dwarf_names_file(dwarf_attr(inlined, DW_AT_call_file, &attribute));
    return (struct source_frame){
        .file = keep(symbolizer, file),
        .line = dwarf_names_number(dwarf_attr(inlined, DW_AT_call_line, &attribute)),
        .column = dwarf_names_number(dwarf_attr(inlined, DW_AT_call_column, &attribute)),
    };
}

// `entry` is the function's address, or 0 where it is inlined.
static const struct source_function *function_of_go(struct symbolizer *symbolizer,
                                                    const struct go_frame *frame, uint64_t entry)
{
    uint32_t index = map_get(&symbolizer->function_by_entry, (uintptr_t)frame->name);
    if (index == MAP_NONE) {
        bool is_shortened = strstr(frame->name, "[...]");
        const struct symbol *symbol =
            is_shortened && entry ? symbol_table_find(image_symbols(symbolizer->image), entry)
                                  : NULL;
        const char *name = symbol ? symbol->name : frame->name;
        index = intern_function(
            symbolizer, (struct source_function){name, name, frame->file, frame->start_line},
            is_shortened ? (uintptr_t)frame->name : 0);
        map_put(&symbolizer->function_by_entry, (uintptr_t)frame->name, index);
    }
    return symbolizer->functions.items[index];
}

static bool find_in_go_table(struct symbolizer *symbolizer, uint64_t address,
                             struct source_frames *frames)
{
    enum {
        DEEPEST_INLINING = 1000 // a damaged table can form a cycle
    };
    const struct go_table *table = image_go_table(symbolizer->image);
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    for (bool is_inlined = true; is_inlined && frames->list.count < DEEPEST_INLINING;) {
        struct go_frame frame;
        is_inlined = go_table_next_frame(table, &function, &address, &frame);
        VECTOR_PUSH(&frames->list,
                    {function_of_go(symbolizer, &frame, is_inlined ? 0 : function.start),
                     frame.file, frame.line, 0});
    }
    return true;
}

void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, struct source_frames *frames)
{
    frames->list.count = 0;
    struct dwarf_unit *unit =
        symbolizer->units.dwarf ? dwarf_units_covering(&symbolizer->units, address) : NULL;
    if (!unit && find_in_go_table(symbolizer, address, frames))
        return;
    struct source_frame frame = {.file = ""};
    if (unit)
        frame = position_at(symbolizer, unit, address);
    if (unit && unit->lacks_split)
        image_note_problem(
            symbolizer->image,
            error_create("%s has split debug information whose .dwo files are missing (a .dwp "
                         "package cannot be read), so inlined frames are not shown",
                         symbolizer->image->path));

    uint32_t index = unit ? dwarf_unit_scope_at(unit, address) : DWARF_NO_PARENT;
    while (index != DWARF_NO_PARENT) {
        const struct code_scope *scope = &unit->scopes.items[index];
        Dwarf_Die die = dwarf_unit_die(unit, scope->die);
        frame.function = function_of_entry(symbolizer, &die);
        index = scope->parent;
        if (index == DWARF_NO_PARENT)
            break;
        if (frame.function)
            VECTOR_PUSH(&frames->list, frame);
        frame = position_of_call(symbolizer, &die);
    }
    if (!frame.function)
        frame.function = function_without_entry(symbolizer, address);
    if (!*frame.file)
        frame.file = frame.function->file;
    VECTOR_PUSH(&frames->list, frame);
}
