#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/debug_info.h"
#include "binary/debuginfod.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct search {
    const char *build_id; // if empty, the checksum decides
    uint32_t checksum;
    const struct elf_file *stripped; // never a result
    struct elf_file *found;
    struct error *mismatch;
};

static bool matches(const struct search *search, const struct elf_file *file)
{
    if (*search->build_id)
        return text_equal(search->build_id, file->build_id);
    return libdeflate_crc32(0, file->bytes, file->size) == search->checksum;
}

// `is_promised` says that a file at this path ought to match.
PRINTF_LIKE(3)
static void consider(struct search *search, bool is_promised, const char *format, ...)
{
    if (search->found)
        return;
    AUTO(buffer_destroy) struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);

    struct elf_file *file;
    error_destroy(elf_file_open(buffer_text(&path), false, &file));
    if (!file)
        return;
    struct elf_section symbols;
    bool is_other = file->status.st_ino != search->stripped->status.st_ino ||
                    file->status.st_dev != search->stripped->status.st_dev;
    bool is_useful = debug_info_is_in(file) || elf_file_section(file, ".symtab", &symbols);
    if (is_other && is_useful && matches(search, file)) {
        search->found = file;
        return;
    }
    if (is_other && is_useful && is_promised && !search->mismatch)
        search->mismatch =
            error_create("%s belongs to another build, and was not used", file->path);
    elf_file_destroy(file);
}

static void consider_by_build_id(struct search *search, const char *folder)
{
    const char *id = search->build_id;
    if (strlen(id) > 2)
        consider(search, true, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
}

static struct error *conclude(struct search *search, struct elf_file **found)
{
    *found = search->found;
    if (!search->found)
        return search->mismatch;
    error_destroy(search->mismatch);
    return NULL;
}

struct error *debug_file_find(const struct elf_file *binary, const char *original_path,
                              const char *const *folders, struct elf_file **found)
{
    struct search search = {.build_id = binary->build_id, .stripped = binary};
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &search.checksum);
    const char *name = path_base(original_path);
    for (; folders && *folders && (link || *search.build_id); folders++) {
        consider_by_build_id(&search, *folders);
        if (link)
            consider(&search, true, "%s/%s", *folders, link);
        consider(&search, true, "%s/%s.debug", *folders, name);
        consider(&search, false, "%s/%s", *folders, name);
    }
    consider_by_build_id(&search, SYSTEM_FOLDER);

    AUTO_FREE char *real_path = realpath(binary->path, NULL);
    const char *homes[] = {binary->path, real_path, original_path};
    for (size_t i = 0; link && i < COUNT_OF(homes); i++) {
        AUTO_FREE char *home = path_folder(homes[i] ? homes[i] : binary->path);
        consider(&search, true, "%s/%s", home, link);
        consider(&search, true, "%s/.debug/%s", home, link);
        consider(&search, true, SYSTEM_FOLDER "/%s/%s", home, link);
    }
    return conclude(&search, found);
}

struct error *debug_file_find_shared(const struct elf_file *debug_file, const char *const *folders,
                                     struct elf_file **found)
{
    // The section is a path, a zero byte and a build ID.
    struct elf_section link;
    *found = NULL;
    if (!elf_file_section(debug_file, ".gnu_debugaltlink", &link))
        return NULL;
    const char *path = (const char *)link.bytes;
    size_t path_size = strnlen(path, link.header.sh_size) + 1;
    if (path_size >= link.header.sh_size)
        return error_create("%s has a damaged .gnu_debugaltlink", debug_file->path);
    AUTO(buffer_destroy) struct buffer build_id = {0};
    text_append_hex(&build_id, link.bytes + path_size, link.header.sh_size - path_size);

    struct search search = {.build_id = buffer_text(&build_id), .stripped = debug_file};
    AUTO_FREE char *real_path = realpath(debug_file->path, NULL);
    AUTO_FREE char *home = path_folder(real_path ? real_path : debug_file->path);
    consider(&search, true, "%s/%s", *path == '/' ? "" : home, path);
    consider(&search, true, "%s/%s", home, path_base(path));
    for (; folders && *folders; folders++) {
        consider_by_build_id(&search, *folders);
        consider(&search, true, "%s/%s", *folders, path_base(path));
    }
    consider_by_build_id(&search, SYSTEM_FOLDER);
    if (!search.found)
        error_destroy(debuginfod_fetch(search.build_id, DEBUGINFOD_DEBUG_FILE, &search.found));
    if (!search.found && !search.mismatch)
        return error_create("%s needs the dwz file %s, which is missing", debug_file->path, path);
    return conclude(&search, found);
}

struct error *debug_file_unpack_mini(const struct elf_file *binary, struct elf_file **found)
{
    enum {
        CHUNK = 1 << 16,
        LARGEST = 1 << 30
    };
    struct elf_section section;
    *found = NULL;
    if (!elf_file_section(binary, ".gnu_debugdata", &section))
        return NULL;

    struct buffer contents = {0};
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, LARGEST, 0);
    stream.next_in = section.bytes;
    stream.avail_in = section.header.sh_size;
    while (result == LZMA_OK && contents.size < LARGEST) {
        stream.next_out = (uint8_t *)buffer_reserve(&contents, CHUNK);
        stream.avail_out = CHUNK;
        result = lzma_code(&stream, LZMA_FINISH);
        contents.size += CHUNK - stream.avail_out;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return elf_file_adopt(binary->path, contents.data, contents.size, found);
    buffer_destroy(&contents);
    return error_create("%s has a damaged .gnu_debugdata", binary->path);
}
