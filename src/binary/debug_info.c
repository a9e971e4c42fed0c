#include "binary/debug_info.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/debug_file.h"

enum {
    COMPRESSED_WITH_ZSTD = 2
}; // ELFCOMPRESS_ZSTD, which older headers lack

static const char *const needed_sections[] = {
    ".debug_info",     ".debug_abbrev", ".debug_line",        ".debug_line_str",
    ".debug_str",      ".debug_addr",   ".debug_str_offsets", ".debug_ranges",
    ".debug_rnglists", ".debug_frame",  ".debug_types",       ".debug_aranges",
};

enum {
    MAX_SECTIONS = COUNT_OF(needed_sections) + 2
};

bool debug_info_describes_code(const struct elf_file *file)
{
    struct elf_section section;
    return elf_file_section(file, ".debug_info", &section) ||
           elf_file_section(file, ".zdebug_info", &section);
}

bool debug_info_is_in(const struct elf_file *file)
{
    struct elf_section section;
    return debug_info_describes_code(file) || elf_file_section(file, ".debug_frame", &section) ||
           elf_file_section(file, ".debug_str", &section);
}

static bool is_compressed(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_COMPRESSED) &&
           section->header.sh_size >= sizeof(Elf64_Chdr);
}

static Elf64_Chdr compression_of(const struct elf_section *section)
{
    Elf64_Chdr header = {.ch_size = section->header.sh_size};
    if (is_compressed(section))
        memcpy(&header, section->bytes, sizeof header);
    return header;
}

static bool inflate_section(const struct elf_section *section, unsigned char *out)
{
    Elf64_Chdr header = compression_of(section);
    if (!is_compressed(section)) {
        memcpy(out, section->bytes, header.ch_size);
        return true;
    }
    const unsigned char *packed = section->bytes + sizeof header;
    size_t packed_size = section->header.sh_size - sizeof header;
    if (header.ch_type == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(out, header.ch_size, packed, packed_size) == header.ch_size;
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    bool done = zlib && header.ch_type == ELFCOMPRESS_ZLIB &&
                !libdeflate_zlib_decompress(zlib, packed, packed_size, out, header.ch_size, NULL);
    libdeflate_free_decompressor(zlib);
    return done;
}

// The start of an ELF file that holds nothing but debug sections. Section 1 has their names.
struct plain_file_header {
    Elf64_Ehdr header;
    Elf64_Shdr sections[MAX_SECTIONS];
    char names[MAX_SECTIONS * 24];
};

// Returns the file's size, or 0 if the sizes are absurd.
static size_t lay_out(const struct elf_file *file, const struct elf_section *sections, size_t count,
                      struct plain_file_header *plain)
{
    enum {
        HIGHEST_RATIO = 4096
    };
    plain->header = file->header;
    plain->header.e_phoff = plain->header.e_phnum = 0;
    plain->header.e_shoff = offsetof(struct plain_file_header, sections);
    plain->header.e_shnum = (Elf64_Half)(count + 2);
    plain->header.e_shstrndx = 1;
    plain->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                      .sh_offset = offsetof(struct plain_file_header, names),
                                      .sh_size = sizeof plain->names};
    size_t size = sizeof *plain, names_size = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t section_size = compression_of(&sections[i]).ch_size;
        if (section_size / HIGHEST_RATIO > sections[i].header.sh_size)
            return 0;
        plain->sections[i + 2] = (Elf64_Shdr){.sh_name = (Elf64_Word)names_size,
                                              .sh_type = SHT_PROGBITS,
                                              .sh_offset = size,
                                              .sh_size = section_size,
                                              .sh_addralign = 1};
        size_t name_size = strlen(sections[i].name) + 1;
        memcpy(plain->names + names_size, sections[i].name, name_size);
        names_size += name_size;
        size += section_size;
    }
    return size;
}

// Leaves `*inflated` null if nothing is compressed.
static struct error *inflate_file(const struct elf_file *file, struct elf_file **inflated)
{
    struct elf_section sections[MAX_SECTIONS];
    size_t count = 0;
    bool any_compressed = false;
    for (size_t i = 0; i < COUNT_OF(needed_sections); i++)
        if (elf_file_section(file, needed_sections[i], &sections[count]))
            any_compressed |= is_compressed(&sections[count++]);
    if (!any_compressed || file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;

    struct plain_file_header plain = {0};
    size_t size = lay_out(file, sections, count, &plain);
    if (!size)
        return error_create("a compressed section states an impossible size");
    unsigned char *bytes = memory_resize(NULL, size, 1);
    memcpy(bytes, &plain, sizeof plain);
    for (size_t i = 0; i < count; i++) {
        if (!inflate_section(&sections[i], bytes + plain.sections[i + 2].sh_offset)) {
            free(bytes);
            return error_create("section %s cannot be decompressed", sections[i].name);
        }
    }
    return elf_file_adopt(file->path, bytes, size, inflated);
}

static struct error *open_alone(const struct elf_file *file, struct debug_info *info)
{
    struct error *err = inflate_file(file, &info->inflated);
    if (!err) {
        info->dwarf =
            dwarf_begin_elf((info->inflated ? info->inflated : file)->elf, DWARF_C_READ, NULL);
        if (!info->dwarf)
            err = error_create("%s", dwarf_errmsg(-1));
    }
    return error_wrap(err, "cannot read the debug information in %s", file->path);
}

struct error *debug_info_open(const struct elf_file *file, const char *const *folders,
                              struct debug_info *info)
{
    // Before libdw can look for the shared file itself, which it does without checking it.
    TRY(debug_file_find_shared(file, folders, &info->shared_file));
    if (info->shared_file) {
        info->shared = NEW(struct debug_info);
        TRY(open_alone(info->shared_file, info->shared));
    }
    TRY(open_alone(file, info));
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared->dwarf);
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    dwarf_end(info->dwarf);
    elf_file_destroy(info->inflated);
    if (info->shared) {
        dwarf_end(info->shared->dwarf);
        elf_file_destroy(info->shared->inflated);
        free(info->shared);
    }
    elf_file_destroy(info->shared_file);
    *info = (struct debug_info){0};
}
