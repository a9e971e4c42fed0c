#include "binary/plt_x86_64.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"

struct slot_names {
    struct map index_by_slot;
    VECTOR(const char *) names;
};

static void read_relocations(const struct elf_file *file, Elf_Scn *section, size_t symbols_index,
                             struct slot_names *slots)
{
    Elf_Scn *symbols = elf_getscn(file->elf, symbols_index);
    GElf_Shdr symbols_header;
    if (!gelf_getshdr(symbols, &symbols_header))
        return;
    Elf_Data *data = elf_getdata(section, NULL), *symbols_data = elf_getdata(symbols, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym symbol;
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            !gelf_getsym(symbols_data, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name);
        if (name && *name)
            map_put(&slots->index_by_slot, relocation.r_offset,
                    (uint32_t)VECTOR_PUSH(&slots->names, name));
    }
}

// The slot that a stub jumps through: `jmp *slot(%rip)`, perhaps behind endbr64 and bnd. Or 0.
static uint64_t slot_of_stub(const unsigned char *stub, size_t size, uint64_t address)
{
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += stub[at] == 0xf2;
    int32_t displacement;
    if (at + 6 > size || stub[at] != 0xff || stub[at + 1] != 0x25)
        return 0;
    memcpy(&displacement, stub + at + 2, sizeof displacement);
    return address + at + 6 + (uint64_t)(int64_t)displacement;
}

static void name_stubs(struct symbol_table *table, const struct elf_section *section,
                       const struct slot_names *slots)
{
    size_t stub_size = section->header.sh_entsize == 8 ? 8 : 16;
    for (size_t at = 0; at + stub_size <= section->header.sh_size; at += stub_size) {
        uint64_t address = section->header.sh_addr + at;
        uint32_t index =
            map_get(&slots->index_by_slot, slot_of_stub(section->bytes + at, stub_size, address));
        if (index >= slots->names.count)
            continue;
        AUTO_FREE char *name = string_format("%s@plt", slots->names.items[index]);
        VECTOR_PUSH(&table->symbols, {.start = address,
                                      .end = address + stub_size,
                                      .name = arena_copy(&table->names, name, strlen(name))});
    }
}

void plt_add_symbols(struct symbol_table *table, const struct elf_file *file)
{
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got"};
    if (file->header.e_machine != EM_X86_64)
        return;
    struct slot_names slots = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            read_relocations(file, section, header.sh_link, &slots);
    }
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
        struct elf_section section;
        if (elf_file_section(file, stub_sections[i], &section))
            name_stubs(table, &section, &slots);
    }
    map_destroy(&slots.index_by_slot);
    VECTOR_FREE(&slots.names);
}
