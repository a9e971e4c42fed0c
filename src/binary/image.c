#include "binary/image.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "binary/debug_file.h"
#include "binary/debug_info.h"
#include "binary/debuginfod.h"
#include "binary/frame_index.h"

struct image_parts {
    bool sought_debug_file, sought_dwarf, read_symbols, sought_go_table, asked_server;
    int64_t readable_until_ns;
    struct go_table go_table;
    struct elf_file *debug_file;
    struct elf_file *mini_debug_file;
    struct debug_info debug_info;
    struct symbol_table symbols;
};

struct image *image_create(const char *path, const char *build_id, struct elf_file *file)
{
    struct image *image = NEW(struct image);
    image->path = memory_copy_string(path);
    image->build_id = memory_copy_string(file ? file->build_id : build_id);
    image->file = file;
    image->parts = NEW(struct image_parts);
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    symbol_table_destroy(&image->parts->symbols);
    debug_info_close(&image->parts->debug_info);
    elf_file_destroy(image->parts->mini_debug_file);
    elf_file_destroy(image->parts->debug_file);
    elf_file_destroy(image->file);
    free(image->parts);
    free(image->problem);
    free(image->build_id);
    free(image->path);
    free(image);
}

void image_note_problem(struct image *image, struct error *err)
{
    if (err && !image->problem)
        image->problem = memory_copy_string(err->message);
    error_destroy(err);
}

bool image_is_readable(struct image *image)
{
    int64_t now_ns = clock_now_ns();
    if (!image->file || now_ns < image->parts->readable_until_ns)
        return image->file != NULL;
    if (!elf_file_was_overwritten(image->file)) {
        image->parts->readable_until_ns = now_ns + NS_PER_MS;
        return true;
    }
    image_note_problem(image, error_create("%s was overwritten while in use", image->path));
    return false;
}

// The file that holds the debug information, which may be the image's own; or null.
static const struct elf_file *debug_file_of(struct image *image)
{
    struct image_parts *parts = image->parts;
    if (!image->file || debug_info_describes_code(image->file))
        return image->file;
    if (!parts->sought_debug_file) {
        parts->sought_debug_file = true;
        image_note_problem(image, debug_file_find(image->file, image->path, image->debug_folders,
                                                  &parts->debug_file));
    }
    return parts->debug_file || !debug_info_is_in(image->file) ? parts->debug_file : image->file;
}

void image_fetch_debug_file(struct image *image)
{
    struct image_parts *parts = image->parts;
    // Unwinding may hold on to what has been opened already.
    if (!image->file || parts->asked_server || debug_file_of(image) || image->path[0] == '[')
        return;
    parts->asked_server = true;
    image_note_problem(
        image, debuginfod_fetch(image->build_id, DEBUGINFOD_DEBUG_FILE, &parts->debug_file));
    if (!parts->debug_file)
        return;
    symbol_table_destroy(&parts->symbols);
    elf_file_destroy(parts->mini_debug_file);
    parts->mini_debug_file = NULL;
    parts->symbols = (struct symbol_table){0};
    parts->sought_dwarf = parts->read_symbols = false;
}

const struct go_table *image_go_table(struct image *image)
{
    struct image_parts *parts = image->parts;
    if (image->file && !parts->sought_go_table) {
        struct error *err = go_table_open(image->file, &parts->go_table);
        if (debug_info_is_in(image->file))
            error_destroy(err);
        else
            image_note_problem(image, err);
    }
    parts->sought_go_table = true;
    return &parts->go_table;
}

Dwarf *image_dwarf(struct image *image)
{
    struct image_parts *parts = image->parts;
    if (!parts->sought_dwarf) {
        parts->sought_dwarf = true;
        const struct elf_file *file = debug_file_of(image);
        if (file && debug_info_is_in(file))
            image_note_problem(image,
                               debug_info_open(file, image->debug_folders, &parts->debug_info));
    }
    return parts->debug_info.dwarf;
}

const struct symbol_table *image_symbols(struct image *image)
{
    struct image_parts *parts = image->parts;
    struct symbol_table *table = &parts->symbols;
    if (parts->read_symbols || !image->file)
        return table;
    parts->read_symbols = true;

    if (!symbol_table_add(table, image->file, SHT_SYMTAB)) {
        const struct elf_file *debug_file = debug_file_of(image);
        if (!debug_file || !symbol_table_add(table, debug_file, SHT_SYMTAB)) {
            image_note_problem(image, debug_file_unpack_mini(image->file, &parts->mini_debug_file));
            if (parts->mini_debug_file)
                symbol_table_add(table, parts->mini_debug_file, SHT_SYMTAB);
            symbol_table_add(table, image->file, SHT_DYNSYM);
        }
    }
    symbol_table_finish(table, image->file);
    return table;
}

uint64_t image_make_up_symbol(struct image *image, const char *name, uint32_t identity)
{
    struct symbol_table *table = &image->parts->symbols;
    uint64_t start = table->symbols.count;
    VECTOR_PUSH(&table->symbols, {.start = start,
                                  .end = start + 1,
                                  .name = arena_copy(&table->names, name, strlen(name)),
                                  .unit = identity});
    return start;
}

bool image_code_address(struct image *image, uint64_t offset, uint64_t *address)
{
    *address = offset;
    return image->file ? elf_file_code_address(image->file, offset, address)
                       : image->parts->symbols.symbols.count != 0;
}

bool image_function_range(struct image *image, uint64_t address, struct address_range *range)
{
    if (image->file && frame_index_find(image->file, address, &range->start, &range->end))
        return true;
    struct go_function function;
    if (go_table_find(image_go_table(image), address, &function)) {
        *range = (struct address_range){function.start, function.end};
        return true;
    }
    const struct symbol *symbol = symbol_table_find(image_symbols(image), address);
    if (symbol)
        *range = (struct address_range){symbol->start, symbol->end};
    return symbol != NULL;
}
