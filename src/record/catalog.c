#include "record/catalog.h"

#include <inttypes.h>
#include <sys/auxv.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "record/generated_code.h"

// The vDSO has no file, but every process of one ABI gets the same one as we did.
static struct error *open_vdso(struct elf_file **file)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return error_create("this process has no vDSO to read");
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_adopt("[vdso]", memcpy(memory_resize(NULL, size, 1), header, size), size, file);
}

static struct error *open_matching(const char *path, const struct code_range *range,
                                   struct elf_file **file)
{
    TRY(elf_file_open(path, true, file));
    if (*range->build_id ? text_equal(range->build_id, (*file)->build_id)
                         : !range->inode || range->inode == (*file)->status.st_ino)
        return NULL;
    elf_file_destroy(*file);
    *file = NULL;
    return error_create("%s is no longer the file that was loaded, and was not used", range->path);
}

static struct error *open_file(pid_t pid, const struct code_range *range, struct elf_file **file)
{
    if (text_equal(range->path, "[vdso]"))
        return open_vdso(file);
    struct error *err = open_matching(range->path, range, file);
    if (!err)
        return NULL;

    // Another mount namespace, or a file that has been deleted or replaced.
    enum {
        PAGE = 4096
    };
    char *detours[] = {
        string_format("/proc/%d/root%s", pid, range->path),
        string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, range->start / PAGE * PAGE,
                      (range->end + PAGE - 1) / PAGE * PAGE),
        *range->build_id || range->inode ? string_format("/proc/%d/exe", pid) : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(detours); i++) {
        if (!*file && detours[i])
            error_destroy(open_matching(detours[i], range, file));
        free(detours[i]);
    }
    if (!*file)
        return err;
    error_destroy(err);
    return NULL;
}

// Without a build ID, a path may hold different files in the course of one recording.
static char *key_of(const struct code_range *range)
{
    if (*range->build_id)
        return string_format("%s", range->build_id);
    struct stat status = {0};
    stat(range->path, &status);
    // The same whether the loader or the kernel reported it, unless it has been replaced.
    bool is_there = status.st_ino && (!range->inode || range->inode == status.st_ino);
    return string_format("%s %" PRIu64 " %ju %jd.%ld", is_there ? "" : range->path,
                         is_there ? status.st_dev : range->inode, (uintmax_t)status.st_ino,
                         (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static struct module *add_module(struct catalog *catalog, struct image *image)
{
    struct module *module = NEW(struct module);
    module->image = module->rules.image = module->skid.image = image;
    image->debug_folders = catalog->debug_folders;
    VECTOR_PUSH(&catalog->modules, module);
    return module;
}

// Where the id of the module with this key is kept; CATALOG_NONE there if it has none yet.
// It holds until the next call.
static uint32_t *module_slot(struct catalog *catalog, const char *key)
{
    uint32_t index = interner_add_string(&catalog->module_keys, key);
    if (index == catalog->module_by_key.count)
        VECTOR_PUSH(&catalog->module_by_key, CATALOG_NONE);
    return &catalog->module_by_key.items[index];
}

static uint32_t open_module(struct catalog *catalog, pid_t pid, const struct code_range *range)
{
    struct elf_file *file = NULL;
    struct error *err = open_file(pid, range, &file);
    // One report of a file may have its build ID and another not; it is still one module.
    uint32_t id = (uint32_t)catalog->modules.count,
             *same_build = file && *file->build_id ? module_slot(catalog, file->build_id) : &id;
    if (*same_build < id) {
        elf_file_destroy(file);
        return *same_build;
    }
    *same_build = id;
    // The loader knows a library by a link and the kernel by its target; name it one way.
    AUTO_FREE char *real_path =
        file && text_equal(file->path, range->path) ? realpath(range->path, NULL) : NULL;
    struct module *module = add_module(
        catalog, image_create(real_path ? real_path : range->path, range->build_id, file));
    image_note_problem(module->image, err);
    module->first_bias = range->start - range->file_offset;
    module->lowest_offset = range->file_offset;
    return id;
}

uint32_t catalog_add_module(struct catalog *catalog, pid_t pid, const struct code_range *range)
{
    AUTO_FREE char *key = key_of(range);
    uint32_t id = *module_slot(catalog, key);
    if (id == CATALOG_NONE) {
        id = open_module(catalog, pid, range);
        *module_slot(catalog, key) = id;
    }
    struct module *module = catalog->modules.items[id];
    module->is_client |= range->is_client;
    module->lowest_offset = MIN(module->lowest_offset, range->file_offset);
    module->highest_offset =
        MAX(module->highest_offset, range->file_offset + range->end - range->start);
    return id;
}

bool catalog_is_file(const char *path)
{
    static const char *const anonymous[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV", "[",
                                            NULL};
    return text_equal(path, "[vdso]") ||
           (*path && !jit_file_is_dump(path) && !text_starts_with_any(path, anonymous));
}

uint32_t catalog_add_made_up_module(struct catalog *catalog, const char *name)
{
    uint32_t id = (uint32_t)catalog->modules.count;
    // At addresses that no process can have.
    add_module(catalog, image_create(name, "", NULL))->first_bias =
        (UINT64_C(1) << 62) + ((uint64_t)id << 40);
    return id;
}

uint32_t catalog_make_up_place(struct catalog *catalog, uint32_t module, const char *name,
                               uint32_t identity)
{
    struct module *made_up = catalog->modules.items[module];
    uint64_t offset = image_make_up_symbol(made_up->image, name, identity);
    made_up->highest_offset = offset + 1;
    return catalog_place(catalog, module, offset);
}

void catalog_read_ahead(struct catalog *catalog)
{
    while (catalog->modules_read_ahead < catalog->modules.count) {
        struct image *image = catalog->modules.items[catalog->modules_read_ahead++]->image;
        if (text_starts_with(path_base(image->path), "libc.so"))
            image_dwarf(image);
    }
}

uint32_t catalog_place(struct catalog *catalog, uint32_t module, uint64_t offset)
{
    struct place place = {.module = module, .offset = offset};
    return interner_add(&catalog->places, &place, sizeof place);
}

uint32_t catalog_named_place(struct catalog *catalog, const char *name)
{
    struct place place = {.module = CATALOG_NONE,
                          .name = interner_add_string(&catalog->names, name)};
    return interner_add(&catalog->places, &place, sizeof place);
}

void catalog_destroy(struct catalog *catalog)
{
    VECTOR_EACH (module, &catalog->modules) {
        unwind_table_destroy(&(*module)->rules);
        deskid_table_destroy(&(*module)->skid);
        image_destroy((*module)->image);
        free(*module);
    }
    VECTOR_FREE(&catalog->modules);
    VECTOR_EACH (code, &catalog->generated)
        generated_code_destroy(*code);
    VECTOR_FREE(&catalog->generated);
    interner_destroy(&catalog->module_keys);
    VECTOR_FREE(&catalog->module_by_key);
    interner_destroy(&catalog->names);
    interner_destroy(&catalog->places);
}
