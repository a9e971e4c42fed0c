#include "enrich/binaries.h"

#include <fcntl.h>
#include <glob.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/debuginfod.h"
#include "symbols/symbolizer.h"

struct found_binary {
    struct image *image;
    struct symbolizer *symbolizer;
};

struct search {
    const struct mapping *mapping;
    const char *build_id;
    struct elf_file *file;
    struct error *mismatch;
};

// With no build ID to go by, the mapping must at least have the extent of the file's code.
static bool has_extent(const struct elf_file *file, const struct mapping *mapping)
{
    enum {
        PAGE = 4096
    };
    uint64_t end = mapping->file_offset + (mapping->limit - mapping->start);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            (segment.p_offset + segment.p_memsz + PAGE - 1) / PAGE == (end + PAGE - 1) / PAGE)
            return true;
    return false;
}

static void consider(struct search *search, const char *path, bool is_given)
{
    struct elf_file *file = NULL;
    if (!search->file)
        error_destroy(elf_file_open(path, false, &file));
    if (!file)
        return;
    if (*search->build_id && *file->build_id
            ? strcasecmp(search->build_id, file->build_id) == 0
            : is_given || (!*search->build_id && has_extent(file, search->mapping))) {
        elf_file_place_code(file, search->mapping->file_offset);
        search->file = file;
        return;
    }
    if (!search->mismatch)
        search->mismatch =
            error_create("%s is not the build that was profiled, and was not used", path);
    elf_file_destroy(file);
}

static void search_folder(struct search *search, const char *folder, const char *path)
{
    const char *id = strspn(search->build_id, "0123456789abcdefABCDEF") == strlen(search->build_id)
                         ? search->build_id
                         : "";
    char *candidates[] = {
        *id ? string_format("%s/%s/%s", folder, id, path_base(path)) : NULL,
        *id ? string_format("%s/%s/%s", folder, path, id) : NULL,
        strlen(id) > 2 ? string_format("%s/%.2s/%s.debug", folder, id, id + 2) : NULL,
        strlen(id) > 2 ? string_format("%s/.build-id/%.2s/%s.debug", folder, id, id + 2) : NULL,
        string_format("%s/%s", folder, path_base(path)),
        string_format("%s/%s.debug", folder, path_base(path)),
        string_format("%s/%s", folder, path),
        string_format("%s/%s.debug", folder, path),
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i])
            consider(search, candidates[i], false);
        free(candidates[i]);
    }
    AUTO_FREE char *any = string_format("%s/%s/*", folder, id);
    glob_t matches;
    if (*id && glob(any, 0, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            consider(search, matches.gl_pathv[i], false);
        globfree(&matches);
    }
}

static struct image *find(const struct binaries *binaries, const struct profile *profile,
                          uint32_t index)
{
    const struct mapping *mapping = &profile->mappings.items[index];
    const char *path = profile_text(profile, mapping->file);
    struct search search = {.mapping = mapping,
                            .build_id = profile_text(profile, mapping->build_id)};
    if (binaries->given && (index == 0 || *search.build_id))
        consider(&search, binaries->given, index == 0);
    if (index != 0) { // it was not meant for this one
        error_destroy(search.mismatch);
        search.mismatch = NULL;
    }

    const char *list = getenv("PPROF_BINARY_PATH"), *home = getenv("HOME");
    AUTO_FREE char *folders =
        list ? memory_copy_string(list) : string_format("%s/pprof/binaries", home ? home : "");
    if (*path != '[' && !search.mismatch) {
        // A debug file is no binary to disassemble, so the binary itself comes first.
        if (*search.build_id && !list)
            consider(&search, path, false);
        for (const char *const *folder = binaries->debug_folders; folder && *folder; folder++)
            search_folder(&search, *folder, path);
        for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
            search_folder(&search, folder, path);
        consider(&search, path, false);
        if (*search.build_id)
            search_folder(&search, "/usr/lib/debug", path);
    }
    for (int kind = DEBUGINFOD_BINARY;
         *path != '[' && !search.file && kind >= DEBUGINFOD_DEBUG_FILE; kind--) {
        struct error *err =
            debuginfod_fetch(search.build_id, (enum debuginfod_kind)kind, &search.file);
        if (search.file)
            elf_file_place_code(search.file, mapping->file_offset);
        if (search.mismatch)
            error_destroy(err);
        else
            search.mismatch = err;
    }
    struct image *image = image_create(*path || !search.file ? path : search.file->path,
                                       search.build_id, search.file);
    image->debug_folders = binaries->debug_folders;
    if (search.file)
        error_destroy(search.mismatch);
    else
        image_note_problem(
            image,
            search.mismatch
                ? search.mismatch
                : error_create("the binary %s was not found; name it before the profile", path));
    return image;
}

struct image *binaries_image(struct binaries *binaries, const struct profile *profile,
                             uint32_t mapping)
{
    const struct mapping *wanted = &profile->mappings.items[mapping];
    AUTO_FREE char *key = string_format("%s %s", profile_text(profile, wanted->build_id),
                                        profile_text(profile, wanted->file));
    uint32_t id = interner_add_string(&binaries->keys, key);
    if (id == binaries->found.count)
        VECTOR_PUSH(&binaries->found, {find(binaries, profile, mapping), NULL});
    return binaries->found.items[id].image;
}

static void find_frames(struct binaries *binaries, struct image *image, uint64_t address,
                        struct source_frames *frames)
{
    VECTOR_EACH (found, &binaries->found) {
        if (found->image != image)
            continue;
        if (!found->symbolizer)
            found->symbolizer = symbolizer_create(image);
        symbolizer_find(found->symbolizer, address, frames);
    }
}

void binaries_describe(struct binaries *binaries, struct image *image, uint64_t address,
                       struct buffer *out)
{
    struct source_frames frames = {0};
    find_frames(binaries, image, address, &frames);
    const struct source_frame *frame = frames.list.items;
    if (frames.list.count && frame->line)
        buffer_printf(out, "%s %s:%u", frame->function->name, path_base(frame->file), frame->line);
    VECTOR_FREE(&frames.list);
}

bool binaries_names_file(struct binaries *binaries, struct image *image, uint64_t address,
                         const char *path)
{
    struct source_frames frames = {0};
    find_frames(binaries, image, address, &frames);
    bool is_named = false;
    VECTOR_EACH (frame, &frames.list)
        is_named |= strcmp(frame->file, path) == 0 || strcmp(frame->function->file, path) == 0;
    VECTOR_FREE(&frames.list);
    return is_named;
}

void binaries_destroy(struct binaries *binaries)
{
    VECTOR_EACH (found, &binaries->found) {
        symbolizer_destroy(found->symbolizer);
        image_destroy(found->image);
    }
    VECTOR_FREE(&binaries->found);
    interner_destroy(&binaries->keys);
}

bool binaries_is_binary(const char *path)
{
    struct stat status;
    char magic[SELFMAG];
    AUTO_CLOSE int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}
