#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static struct error *parse(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    if (file->size < SELFMAG || memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
        return error_create("%s is not an ELF file", file->path);
    file->elf = elf_memory((char *)file->bytes, file->size);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return error_create("%s is a damaged ELF file: %s", file->path, elf_errmsg(-1));

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    struct buffer hex = {0};
    if (id_size > 0)
        text_append_hex(&hex, id, (size_t)id_size);
    file->build_id = buffer_release(&hex);
    return NULL;
}

static struct error *finish(struct elf_file *file, struct error *err, struct elf_file **result)
{
    err = err ? err : parse(file);
    if (err)
        elf_file_destroy(file);
    *result = err ? NULL : file;
    return err;
}

static struct error *load(struct elf_file *file, bool snapshot)
{
    enum {
        LARGEST_SNAPSHOT = 32 << 20
    };
    static const char *const system_folders[] = {"/usr/", "/lib/", "/lib64/", "/bin/", NULL};
    // The path may come from a profile, and opening a device or a pipe has effects.
    if (stat(file->path, &file->status) == 0 && !S_ISREG(file->status.st_mode))
        return error_create("%s is not a regular file", file->path);
    AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &file->status) != 0)
        return error_from_errno("cannot open %s", file->path);
    file->size = (size_t)file->status.st_size;
    if (!file->size)
        return NULL;

    if (snapshot && file->size <= LARGEST_SNAPSHOT &&
        !text_starts_with_any(file->path, system_folders)) {
        struct buffer contents = {0};
        struct error *err = file_read_fd(fd, file->path, LARGEST_SNAPSHOT, &contents);
        file->bytes = (unsigned char *)contents.data;
        file->size = contents.size;
        return err;
    }
    // Writable, because libelf may patch headers in place.
    void *bytes =
        mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_from_errno("cannot map %s", file->path);
    file->bytes = bytes;
    file->is_mapped = true;
    return NULL;
}

struct error *elf_file_open(const char *path, bool snapshot, struct elf_file **file)
{
    struct elf_file *opened = NEW(struct elf_file);
    opened->path = memory_copy_string(path);
    return finish(opened, load(opened, snapshot), file);
}

struct error *elf_file_adopt(const char *name, void *bytes, size_t size, struct elf_file **file)
{
    struct elf_file *adopted = NEW(struct elf_file);
    *adopted = (struct elf_file){.bytes = bytes, .size = size, .path = memory_copy_string(name)};
    return finish(adopted, NULL, file);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->is_mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
    free(file->path);
    free(file->build_id);
    free(file);
}

bool elf_file_was_overwritten(const struct elf_file *file)
{
    struct stat now;
    const struct stat *then = &file->status;
    return file->is_mapped && stat(file->path, &now) == 0 && now.st_ino == then->st_ino &&
           now.st_dev == then->st_dev &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

size_t elf_file_section_count(const struct elf_file *file)
{
    size_t count;
    return elf_getshdrnum(file->elf, &count) == 0 ? count : 0;
}

bool elf_file_section_at(const struct elf_file *file, size_t index, struct elf_section *section)
{
    size_t names;
    if (!gelf_getshdr(elf_getscn(file->elf, index), &section->header) ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    const GElf_Shdr *header = &section->header;
    section->name = elf_strptr(file->elf, names, header->sh_name);
    bool present = header->sh_type != SHT_NOBITS && holds(file, header->sh_offset, header->sh_size);
    section->bytes = present ? file->bytes + header->sh_offset : NULL;
    return section->name != NULL;
}

bool elf_file_section(const struct elf_file *file, const char *name, struct elf_section *section)
{
    for (size_t i = 1, count = elf_file_section_count(file); i < count; i++)
        if (elf_file_section_at(file, i, section) && section->bytes &&
            text_equal(section->name, name))
            return true;
    return false;
}

bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

static bool is_code(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

void elf_file_place_code(struct elf_file *file, uint64_t mapped_offset)
{
    enum {
        PAGE = 4096
    };
    struct elf_section text;
    GElf_Phdr segment;
    for (int i = 0; !elf_file_section(file, ".text", &text) && gelf_getphdr(file->elf, i, &segment);
         i++) {
        if (is_code(&segment)) {
            file->code_shift = mapped_offset + segment.p_vaddr % PAGE - segment.p_offset;
            return;
        }
    }
}

bool elf_file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
    file_offset -= file->code_shift;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (is_code(&segment) && file_offset - segment.p_offset < segment.p_memsz) {
            *address = file_offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *file_offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (is_code(&segment) && address - segment.p_vaddr < segment.p_memsz) {
            *file_offset = address - segment.p_vaddr + segment.p_offset + file->code_shift;
            return true;
        }
    }
    return false;
}

const unsigned char *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
            holds(file, segment.p_offset, segment.p_filesz)) {
            *size = segment.p_filesz - within;
            return file->bytes + segment.p_offset + within;
        }
    }
    *size = 0;
    return NULL;
}
